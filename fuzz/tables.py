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
import xlsxwriter

with atheris.instrument_imports(include=["netling"]):
    from netling import NetlingError
    from netling.tables.columns.slots import read_slots, survey
    from netling.tables.files import ReadOptions, read_table, write_frame, write_table
    from netling.tables.selection import select

SCRATCH = tempfile.TemporaryDirectory()
SAMPLES = [
    b"a,b,y\n1,no,0\n2.5,Yes,1\nNA,yes ,0\n",
    "\ufeffTitle\r\n\r\ntemp;rh;when\r\n°C;%;\r\n21,5;1.040,2;03.14.2024 18:30\r\n-200;?;13.01.2024 6:00\r\n".encode(),
    b'id\tnote\tprice\tt\n1\t"a ""b""\nc"\t$1,234.50\t6:30 pm\n2\t=1+1\t($2.00)\t18:00\nTotal\t\t3\t\n',
    b"# comment\n1 2.0 2024-01-31T18:30Z\n3 4e5 2024-02-01T00:00+01:00\n",
    b"Log,7\n\n,In,,Out,\nt,x,y,x,y\ns,mm,kg,mm,kg\n1,2,3,4,5\n2,3,1,0,2\n3,1,1,2,9\n\nk,v\na,1\nSource: a lab\n",
    b"k;a;b\nMen;;\nx;1;2,5\ny;2;1 p\nSumme;3;3,5\n\nWomen;;\nx;1;: c\ny;3;4\nMittelwert;2;4\n",
    b"k,m,a\nx,p,30\nx,q,12\nx,,42\ny,p,9\ny,q,8\ny,r,1\n,,18\n",
    b"page,n,born\na,90,1/31/75\nb,50,2/1/24\nc,40,\nd,7,\ne,2,\n,999,\n",
    b"Gain\t2\nMode\ton\nRate\t5\n+--+\nid,Which?,\n,Oak,Elm\n1,2,3\n2,5,1\n3,4,4\n(3 rows)\n",
    b"% c\n@relation r\n@attribute 'a b' real\n@attribute c {x,y}\n@data\n1,'x'\n?,y\n",
]
OPTIONS = [
    ReadOptions(header_line=2),
    ReadOptions(data_lines="3-"),
    ReadOptions(data_lines="2-5", header=False),
    ReadOptions(data_lines="-4", header=True),
    ReadOptions(skip_rows=1, data_lines="4-9"),
]


def read(data):
    with suppress(NetlingError):
        table = read_table(data)
        read_table(data, expected=table.schema)
        write_table(table, pl.DataFrame(), Path(SCRATCH.name) / "out.csv")
        inputs = select(table, table.frame.columns[-1:]).inputs
        read_slots(survey(inputs), inputs)
    with suppress(NetlingError):
        read_table(data, OPTIONS[len(data) % len(OPTIONS)])


def write_sheet(path):
    """Mutated bytes hardly ever make a valid archive, so the parts that need care are there from the start."""
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:D1", "A title")
        sheet.merge_range("A2:B2", "In")
        sheet.merge_range("C2:D2", "Out")
        for row, cells in enumerate(["xyxy", [1, 2, 3, 4], [0.5, 7, "NA", 1], ["Total", 9]], 2):
            sheet.write_row(row, 0, cells)


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, sample in enumerate([*SAMPLES, gzip.compress(SAMPLES[0]), SAMPLES[0].decode().encode("utf-16")]):
        (corpus / f"sample{number}").write_bytes(sample)
    for suffix in ("xlsx", "parquet"):
        write_frame(read_table(SAMPLES[0]).frame, corpus / f"sample.{suffix}")
    write_sheet(corpus / "merged.xlsx")
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
