"""Dates, times of day and durations."""

import re
from typing import NamedTuple

import polars as pl

from netling.errors import NetlingError
from netling.tables.columns.cells import AmbiguousError, Cells, only_where

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:length]: str(n) for n, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}
_NAME = "(?:" + "|".join(_MONTH_NUMBERS) + ")"

_CLOCK = r"(?<h>\d+)[:.](?<m>\d\d)(?:[:.](?<s>[\d.,]+))?\s*(?<half>[ap]m)?"
_TIME = r"(?:\d{1,5}:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?|(?:[01]\d|2[0-4])\.[0-5]\d\.[0-5]\d)\s*(?:[ap]m)?"
_DAYS = r"(?P<d>-?\d+) days?,?\s*\+?"  # as Python and pandas write them before the clock
_ISO_DURATION = r"(?P<minus>-)?p(?:(?P<d>\d+)d)?(?:t(?:(?P<h>\d+)h)?(?:(?P<m>\d+)m)?(?:(?P<s>\d+\.?\d*)s)?)?"
_ZONE = r"z|utc|gmt|[+-]\d\d(?::?\d\d)?"
_YEAR = r"(?:\d{4}|\d\d)"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d-(?:0[1-9]|1[0-2])"
# With points and a short year, 1.2.10 is more likely a version than a date.
_YEAR_LAST = rf"\d\d?/\d\d?/{_YEAR}|\d\d?-\d\d?-{_YEAR}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d"
_NAMED = rf"\d\d?\.?[- /]?{_NAME}\.?,?[- /]?{_YEAR}|{_NAME}\.? \d\d?,? \d{{4}}"
_DATE = rf"^({_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED})(?:(?:t|,?\s+)({_TIME})\s*({_ZONE})?)?$"


class Dates(NamedTuple):
    values: pl.Series
    """Null where a cell is not a date."""
    order: str | None = None
    """The order that the column itself proves."""
    used: str | None = None
    """The order by which day and month were told apart, if that was needed."""
    zoned: bool = False


def guess_moment(sample: list[str]) -> str | None:
    """The kind, date or time, that most of the sample looks like, if either."""
    sample = [cell.lower() for cell in sample if any(sign.isdigit() for sign in cell[:12])] or [""]
    dates = sum(bool(re.match(_DATE, cell)) for cell in sample)
    times = sum(bool(re.fullmatch(f"(?:{_DAYS}|-)?{_TIME}", cell)) for cell in sample)
    times += sum("t" in cell and bool(re.fullmatch(_ISO_DURATION, cell)) for cell in sample)
    # 18.05.00 has the shape of both; a day or month of 00, or two numbers above 12, rule out the date.
    impossible = any(re.match(r"00\.|\d\d\.00\.|\d\d\.(?:1[3-9]|[2-5]\d)\.\d\d$", cell) for cell in sample)
    if 2 * times > len(sample) and (times > dates or (times == dates and impossible)):
        return "time"
    return "date" if 2 * dates > len(sample) else None


def read_times(text: pl.Series) -> pl.Series:
    """Times of day and durations as hours, with null for each cell that is neither."""
    text = text.str.to_lowercase()
    is_time = text.str.contains(f"^(?:{_DAYS}|-)?{_TIME}$|^-?\\d+ days?$")  # a bare 1.25 is a number
    hours = only_where(_hours(text, f"(?:{_DAYS})?(?<minus>-)?(?:{_CLOCK})?"), is_time)
    if hours.count() < text.count():
        is_iso = text.str.contains(f"^{_ISO_DURATION}$") & text.str.contains(r"\d")
        hours = hours.fill_null(only_where(_hours(text, _ISO_DURATION), is_iso))
    return hours


def _hours(text: pl.Series, pattern: str) -> pl.Series:
    parts = text.str.extract_groups(f"^{pattern}$").struct.unnest()
    day, hour, minute, second = (
        parts[key].str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0) for key in "dhms"
    )
    if "half" in parts:
        hour = (hour % 12 + 12 * (parts["half"] == "pm").cast(pl.Float64)).fill_null(hour)
    hours = 24 * day + hour + minute / 60 + second / 3600
    return hours.zip_with(parts["minus"].is_null(), -hours)


def read_dates(cells: Cells, given: str | None, fallback: str | None) -> Dates:
    """Read by the `given` order of day and month, else by the column's evidence, else by the `fallback`."""
    distinct = cells.text.drop_nulls().unique()
    parts = distinct.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    day_first = _midnights(parts["1"], "dmy")
    year_first = parts["1"].str.contains(r"^\d{4}").all()  # then the order plays no part
    readings = {"dmy": day_first, "mdy": day_first if year_first else _midnights(parts["1"], "mdy")}

    def for_each_row(values: pl.Series) -> pl.Series:
        return cells.text.replace_strict(distinct, values, default=None, return_dtype=values.dtype)

    best = max(readings, key=lambda order: readings[order].count())
    proven = given or (best if readings["dmy"].count() != readings["mdy"].count() else None)
    two_ways = readings["dmy"] != readings["mdy"]
    order = proven or fallback
    if order is None and two_ways.any():
        _, opening = cells.first(for_each_row(two_ways))
        remedy = "Convert the column to dates." if cells.origin.in_python else "Use --dates dmy or --dates mdy."
        raise AmbiguousError(
            f"{opening} could have the day or the month first, and no date in the column tells which. {remedy}"
        )
    years = readings[order or best].dt.year()
    short = ~parts["1"].str.contains(r"\d{4}")
    late = short & (years >= 2040)  # more often birthdays than due dates, unless earlier years of 20xx lead up to them
    if late.any() and ((short & (years < 2000)).any() or not years.is_between(2000, 2039).any()):
        _, opening = cells.first(for_each_row(late))
        raise NetlingError(f"{opening} does not tell its century. Write the column's years with four digits.")
    clock = read_times(parts["2"]).fill_null(0)
    hours = only_where(clock, clock <= 24) - _offsets(parts["3"])
    since_midnight = (hours * 3.6e9).round().cast(pl.Int64).cast(pl.Duration("us"))
    values = for_each_row(readings[order or best] + since_midnight)
    needed = not readings["dmy"].equals(readings["mdy"])
    return Dates(values, proven, order if needed else None, zoned=parts["3"].count() > 0)


def _midnights(days: pl.Series, order: str) -> pl.Series:
    distinct = days.drop_nulls().unique()  # far fewer than the moments, so plain Python will do
    iso = pl.Series([_as_iso(day, order) for day in distinct], dtype=pl.String)
    values = iso.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    return days.replace_strict(distinct, values, default=None, return_dtype=values.dtype).cast(values.dtype)


def _as_iso(date: str, order: str) -> str:
    parts = re.findall(r"\d+|[a-z]+", date)
    if parts[0].isdigit() and len(parts[0]) == 4:
        year, month, day = [*parts, "1"][:3]
    elif parts[0].isalpha() or (order == "mdy" and parts[1].isdigit()):
        month, day, year = parts
    else:
        day, month, year = parts
    if len(year) == 2:
        year = ("20" if year < "69" else "19") + year  # the POSIX rule
    return f"{year}-{_MONTH_NUMBERS.get(month, month)}-{day}"


def _offsets(zones: pl.Series) -> pl.Series:
    """Hours ahead of UTC."""
    parts = zones.str.extract_groups(r"([+-])(\d\d):?(\d\d)?").struct.unnest()
    hours, minutes = ((parts["1"] + parts[key]).cast(pl.Float64, strict=False).fill_null(0) for key in "23")
    return hours + minutes / 60
