import io
from datetime import date, time

import pytest
import xlsxwriter

from netling.errors import NetlingError
from netling.tables.files import ReadOptions, read_table


@pytest.fixture(scope="session")
def read():
    """Read text or bytes as a file named data.csv, with the fields of ReadOptions as keywords."""

    def read(content, *, expected=None, skip=(), **options):
        data = content.encode() if isinstance(content, str) else content
        return read_table(data, ReadOptions(**options), expected=expected, skip=skip, name="data.csv")

    return read


@pytest.fixture(scope="session")
def refusal(read):
    """The message with which `read` refuses its arguments."""

    def refusal(content, **arguments):
        with pytest.raises(NetlingError) as caught:
            read(content, **arguments)
        return str(caught.value)

    return refusal


@pytest.fixture(scope="session")
def workbook():
    """The bytes of an .xlsx file with one sheet of rows for each keyword."""

    def workbook(**sheets):
        content = io.BytesIO()
        with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
            styles = {date: "yyyy-mm-dd", time: "hh:mm"}
            styles = {kind: book.add_format({"num_format": pattern}) for kind, pattern in styles.items()}
            for title, rows in sheets.items():
                sheet = book.add_worksheet(title)
                for r, row in enumerate(rows):
                    for c, cell in enumerate(row):
                        sheet.write(r, c, cell, styles.get(type(cell)))
        return content.getvalue()

    return workbook
