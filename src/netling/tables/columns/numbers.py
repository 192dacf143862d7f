"""Numbers as people write them: decimal commas, grouped thousands, accountants' minus signs, units."""

import re
from typing import NamedTuple, NoReturn

import polars as pl

from netling.tables.columns.arrays import EXACT
from netling.tables.columns.cells import AmbiguousError, Cells, only_where

_TWO_WAYS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SIGNS = {"−": "-", "–": "-", "’": "'", "\u00a0": " ", "\u202f": " ", "\u2009": " "} | {
    chr(ord(sign) + 0xFEE0): sign
    for sign in "0123456789+-.,"  # full-width forms
}
_DIGITS = r"\d(?:[\d.,' ]*\d)?|[.,]\d+"
_WITH_UNIT = (
    rf"^(?<open>[-+−(]?)\s*(?<before>[A-Z]{{0,2}}\p{{Sc}})?\s*(?<number>[-+−]?(?:{_DIGITS}))"
    r"(?<after>\s*(?:%\s?(?i:rh)|[%‰\p{Sc}]|°\s?[CF]?|\p{L}{2,8}(?:/\p{L}+)?[²³]?)|\s+\p{L}(?:/\p{L}+)?[²³]?)?(?<close>\)?)$"
)


class Numbers(NamedTuple):
    values: pl.Series
    """Null where a cell is not a number."""
    decimal: str | None = None
    """The decimal mark that the column itself proves."""
    grouped: bool = False
    """Whether a value such as 1,234 was taken to be in the thousands."""


def plain_numbers(cells: Cells, given: str | None, fallback: str | None) -> Numbers | None:
    """The quick reading of a column that holds nothing but digits, signs and one kind of decimal mark."""
    text = cells.text
    sample = [cell for cell in text.head(20).to_list() if cell and ("." in cell or "," in cell)]
    if not sample and (whole := text.cast(pl.Int64, strict=False)).count() == text.count():
        return Numbers(whole)
    mark = "," if sample and "," in sample[0] else "."
    if mark == "," and text.str.contains(".", literal=True).any():
        return None
    values = (text.str.replace(",", ".", literal=True) if mark == "," else text).cast(pl.Float64, strict=False)
    if values.count() < text.count() or not (sample or text.str.contains(".", literal=True).any()):
        return None
    if mark == "." and cells.origin.mixed:
        return Numbers(values)
    if given:
        return Numbers(values, mark) if mark == given else None
    if any(not re.match(_TWO_WAYS, cell) for cell in sample):
        return Numbers(values, mark)
    two_ways = text.str.contains(_TWO_WAYS)
    if two_ways.sum() < text.str.contains(mark, literal=True).sum():
        return Numbers(values, mark)
    return Numbers(values) if (fallback or _ask(cells, two_ways)) == mark else None


def read_numbers(cells: Cells, given: str | None, fallback: str | None) -> Numbers:
    """Read by the `given` decimal mark, else by the column's own evidence, else by the `fallback`."""
    if plain := plain_numbers(cells, given, fallback):
        return plain
    text = cells.text
    stored = text.clear(len(text)).cast(pl.Float64)
    if cells.origin.mixed:  # a workbook's own numbers come with a point, whatever its language
        stored = text.cast(pl.Float64, strict=False)
        text = only_where(text, stored.is_null())

    readings = {mark: parse_numbers(text, mark) for mark in ([given] if given else [".", ","])}
    decimal = given or max(readings, key=lambda mark: readings[mark].count())
    proven = given or (decimal if readings["."].count() != readings[","].count() else None)
    two_ways = text.str.contains(_TWO_WAYS) if given else readings["."] != readings[","]
    if proven is None and two_ways.any() and 2 * readings[decimal].count() >= text.count():
        decimal = fallback or _ask(cells, two_ways)
    values = stored.fill_null(readings[decimal])
    grouped = bool((two_ways & ~text.str.contains(decimal, literal=True)).any())
    if values.count() == cells.text.count() and not cells.text.str.contains(f"[{decimal}eE]").any():
        values = _whole_if_exact(values)
    return Numbers(values, proven, grouped)


def parse_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Floats, with null for each cell that is not a number when `decimal` is the decimal mark."""
    other = "," if decimal == "." else "."
    simple = text if decimal == "." else text.str.replace_many([",", "."], [".", ","])
    values = simple.cast(pl.Float64, strict=False)
    rows = (values.is_null() & text.is_not_null()).arg_true()
    if rows.is_empty():
        return values
    rest = text.gather(rows).str.replace_many(_SIGNS)
    rest = rest.str.replace(r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", "-${1}${2}")
    groups = rf"[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"  # also lakhs
    valid = rest.str.contains(rf"^[+-]?(?:\d*|{groups})(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?$")
    digits = rest.str.replace_many([other, "'", " ", decimal], ["", "", "", "."])
    return values.scatter(rows, only_where(digits, valid).cast(pl.Float64, strict=False))


def split_units(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell without its currency sign or unit, and that unit; null where it has none."""
    parts = text.str.extract_groups(_WITH_UNIT).struct.unnest()
    unit = parts["before"].fill_null("") + parts["after"].fill_null("").str.strip_chars()
    unit = only_where(unit, (unit != "") & ~unit.is_in(["st", "nd", "rd", "th", "am", "pm", "AM", "PM"]))
    return (parts["open"] + parts["number"] + parts["close"]).zip_with(unit.is_not_null(), text), unit


def has_leading_zeros(text: pl.Series) -> bool:
    """Whether whole numbers are padded as codes are: reading 007 as 7 would change a label."""
    padded = text.filter(text.str.starts_with("0"))
    return bool(padded.str.contains(r"^0\d+$").any())


def _ask(cells: Cells, two_ways: pl.Series) -> NoReturn:
    value, opening = cells.first(two_ways)
    mark = "," if "," in value else "."
    other = "." if mark == "," else ","
    remedy = f"Use --decimal '{mark}' for the first, or --decimal '{other}' for the second."
    if cells.origin.in_python:
        remedy = "Convert the column to numbers."
    raise AmbiguousError(f"{opening} could be {value.replace(mark, '.')} or {value.replace(mark, '')}. {remedy}")


def _whole_if_exact(values: pl.Series) -> pl.Series:
    return values.cast(pl.Int64) if (values.abs() <= EXACT).all() else values
