"""Coverage-guided fuzzing of the table reader. Any exception but NetlingError is a finding.

pip install atheris; python fuzz/tables.py FOLDER -max_total_time=600 -timeout=20
"""

import gzip
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import polars as pl

with atheris.instrument_imports(include=["netling"]):
    from netling import NetlingError
    from netling.tables.columns.slots import read_slots, survey
    from netling.tables.files import read_table, write_frame, write_table
    from netling.tables.selection import select

SCRATCH = tempfile.TemporaryDirectory()
SAMPLES = [
    b"a,b,y\n1,no,0\n2.5,Yes,1\nNA,yes ,0\n",
    "\ufeffTitle\r\n\r\ntemp;rh;when\r\n°C;%;\r\n21,5;1.040,2;03.14.2024 18:30\r\n-200;?;13.01.2024 6:00\r\n".encode(),
    b'id\tnote\tprice\tt\n1\t"a ""b""\nc"\t$1,234.50\t6:30 pm\n2\t=1+1\t($2.00)\t18:00\nTotal\t\t3\t\n',
    b"# comment\n1 2.0 2024-01-31T18:30Z\n3 4e5 2024-02-01T00:00+01:00\n",
]


def read(data):
    with suppress(NetlingError):
        table = read_table(data)
        read_table(data, expected=table.schema)
        write_table(table, pl.DataFrame(), Path(SCRATCH.name) / "out.csv")
        inputs = select(table, table.frame.columns[-1:]).inputs
        read_slots(survey(inputs), inputs)


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, sample in enumerate([*SAMPLES, gzip.compress(SAMPLES[0]), SAMPLES[0].decode().encode("utf-16")]):
        (corpus / f"sample{number}").write_bytes(sample)
    for suffix in ("xlsx", "parquet"):
        write_frame(read_table(SAMPLES[0]).frame, corpus / f"sample.{suffix}")
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
