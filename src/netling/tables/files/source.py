"""Getting a file's bytes, within limits, and turning them into UTF-8."""

import codecs
import gzip
import io
import os
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

from netling.core.files import PathLike
from netling.errors import NetlingError

MAX_BYTES = 4 * 2**30
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
# Real tables shrink 3 to 50 times, and sparse ones about 200. Deflate itself stops near 1,030.
MAX_EXPANSION = 500
ALWAYS_UNPACKED = 64 * 2**20

_BLOCK = 2**24
_ENCODINGS = ("utf_8", "utf_16", "cp1252")


def load(source: PathLike | bytes, name: str) -> bytes:
    """The content of a file, an upload or, for "-", standard input; unpacked if it is gzipped."""
    try:
        if isinstance(source, bytes):
            data = source
        elif source == "-":
            data = _read_standard_input()
        else:
            with Path(source).open("rb") as stream:
                size = os.fstat(stream.fileno()).st_size
                _check_size(size, name)
                data = stream.read() if size else _read_at_most(stream, MAX_BYTES)  # a pipe has no size
    except OSError as error:
        raise NetlingError(f"Cannot read {name}: {error.strerror or error}. Check the path.") from error
    _check_size(len(data), name)
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data, name)
    if not data:
        raise NetlingError(f"{name} is empty. Save or export the table again.")
    return data


def to_utf8(data: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The text in `data` as UTF-8 without a byte-order mark, and the encoding that it had."""
    if encoding is None:
        from charset_normalizer import from_bytes

        # Tables are not prose: signs and digits do not count against an encoding, and the library's ranking
        # by language would turn a UTF-8 minus sign into three letters.
        matches = from_bytes(data, cp_isolation=list(_ENCODINGS), threshold=float("inf"))
        possible = [found for match in matches for found in match.could_be_from_charset]
        if not possible:
            raise NetlingError(
                f"{name} is not Excel, Parquet, or text in UTF-8, UTF-16 or Windows-1252. "
                "If it is text, name its encoding with --encoding."
            )
        encoding = min(possible, key=_ENCODINGS.index)
        if encoding == "utf_8":
            return data.removeprefix(codecs.BOM_UTF8), "utf-8"
    try:
        return data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8), codecs.lookup(encoding).name
    except UnicodeError as error:
        raise NetlingError(f"{name} is not {encoding} text. Name its encoding with --encoding.") from error


def check_unpacked_size(unpacked: int, packed: int, name: str) -> None:
    if unpacked > _unpacking_limit(packed):
        raise NetlingError(
            f"{name} unpacks to more than {_unpacking_limit(packed) // 2**20:,} MB, the limit for a file of "
            "its size. If it really is a table, save it as plain CSV."
        )


def check_shape(rows: int, columns: int, name: str) -> None:
    if columns > MAX_COLUMNS:
        raise NetlingError(f"{name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Keep fewer.")
    if rows * columns > MAX_CELLS:
        raise NetlingError(
            f"{name} has {rows:,} rows of {columns:,} columns; the limit is {MAX_CELLS:,} cells. Use a part of it."
        )


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise NetlingError(f"{name} is larger than the limit of {MAX_BYTES // 2**30} GB. Use a part of it.")


def _unpacking_limit(packed: int) -> int:
    return min(MAX_BYTES, max(ALWAYS_UNPACKED, packed * MAX_EXPANSION))


def _read_standard_input() -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        raise NetlingError("Nothing is piped to standard input. Pipe a table in, or give a file's name.")
    return _read_at_most(sys.stdin.buffer, MAX_BYTES)


def _read_at_most(stream: io.BufferedIOBase | BinaryIO, limit: int) -> bytes:
    """Read to the end, or until just past `limit`."""
    content = io.BytesIO()
    while content.tell() <= limit and (block := stream.read(_BLOCK)):
        content.write(block)
    return content.getvalue()


def _gunzip(data: bytes, name: str) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            content = _read_at_most(stream, _unpacking_limit(len(data)))
    except (OSError, EOFError, zlib.error) as error:
        raise NetlingError(f"{name} is a damaged or incomplete gzip file. Copy it again.") from error
    check_unpacked_size(len(content), len(data), name)
    return content
