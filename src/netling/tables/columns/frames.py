"""Users' arrays and data frames, read as a file would be. Only text that has to be parsed goes through Polars."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, count
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netling.core.forks import polars_would_hang, require_polars
from netling.core.words import listed, noun_for, shown
from netling.errors import NetlingError
from netling.tables.columns.arrays import Coded, has_numbers, is_plain, read_stored, stored_values, with_plain_gaps
from netling.tables.columns.names import match_columns
from netling.tables.columns.notes import Notes
from netling.tables.columns.schema import Column, Conventions, Schema
from netling.tables.unforked import with_polars

if TYPE_CHECKING:
    import narwhals as nw
    import polars as pl

    from netling.tables.columns.reader import Typed

MANY = 500  # rows, from which the frame's own library codes its text faster than Python
FEW = 20  # rows, up to which it is faster to take all of a frame's cells at once, as Python objects
BLOCK = 2**16  # numbers, up to which a copy of them all costs less than a call for each column

Given = NDArray[Any] | Coded


@lru_cache(maxsize=16)
def unnamed(width: int) -> tuple[str, ...]:
    """What columns without names are called."""
    return tuple(f"column_{place + 1}" for place in range(width))


@lru_cache(maxsize=16)
def _places(names: tuple[str, ...]) -> dict[str, int]:
    """Frames share it, so it must not be changed."""
    return dict(zip(names, count()))


def are_named(names: Collection[str]) -> bool:
    return set(names) != set(unnamed(len(names)))


class Columns(Mapping[str, Given]):
    """A table's columns by name. Each is fetched on first use, since that takes longer than predicting a row."""

    def __init__(
        self, places: dict[str, int], fetch: Callable[[int], Given], block: Callable[[], NDArray[Any] | None]
    ) -> None:
        self.places = places
        self.block = block  # all cells as (rows, columns), if that is the faster way to them
        self._fetch = fetch
        self._fetched: dict[str, Given] = {}

    def __getitem__(self, name: str) -> Given:
        if name not in self._fetched:
            self._fetched[name] = self._fetch(self.places[name])
        return self._fetched[name]

    def __contains__(self, name: object) -> bool:
        return name in self.places

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def renamed(self, names: Sequence[str], present: Collection[str]) -> Columns:
        if present is self and self.places is _places(unnamed(len(names))):  # an array's
            return Columns(_places(tuple(names)), self._fetch, self.block)
        return Columns(dict(zip(names, map(self.places.__getitem__, present), strict=True)), self._fetch, self.block)


@dataclass(frozen=True, eq=False)
class Frame:
    """A user's table, still unread."""

    columns: Mapping[str, Given]
    rows: int
    named: bool = True
    numbered: bool = False
    """pandas numbers the columns of an array, and they keep their numbers when reordered."""

    def matched(self, offered: Sequence[str], needed: Collection[str], who: str) -> Frame:
        """With the names of training: its own or, where either side has none, those of the same places."""
        if self.named and set(self.columns).issuperset(needed):
            return self
        if self.named and are_named(offered):
            pairs = match_columns(list(self.columns), offered)
            if lacking := [shown(name) for name in needed if name not in pairs]:
                raise NetlingError(f"X lacks the {noun_for(len(lacking), 'column')} {listed(lacking)}. Add it.")
            return self._renamed(list(pairs), pairs.values())
        width = len(self.columns)
        if width != len(offered):
            raise NetlingError(f"X has {width} features, but {who} is expecting {len(offered)} features as input.")
        if self.numbered and not are_named(offered):
            return replace(self, named=True)
        return self._renamed(offered, unnamed(width) if self.numbered else self.columns)

    def _renamed(self, names: Sequence[str], present: Collection[str]) -> Frame:
        if isinstance(self.columns, Columns):
            return Frame(self.columns.renamed(names, present), self.rows)
        return Frame({name: self.columns[old] for name, old in zip(names, present, strict=True)}, self.rows)


def as_frame(X: Any) -> Frame:
    if isinstance(X, Frame):
        return X
    polars = sys.modules.get("polars")
    if polars and isinstance(X, polars.LazyFrame):
        require_polars("Collecting a lazy frame")
        X = X.collect()
    if hasattr(X, "columns") or hasattr(X, "column_names"):
        return _of_data_frame(X)
    array = np.asanyarray(X) if hasattr(X, "__array__") and not isinstance(X, np.matrix) else np.array(X, object)
    if array.ndim != 2:
        raise NetlingError(
            f"X must have the shape (rows, columns), with rows of one length; found {array.shape}. "
            "Reshape your data: X.reshape(-1, 1) is a single column, and X.reshape(1, -1) a single row."
        )
    whole = type(array) is np.ndarray and array.size <= BLOCK
    places = _places(unnamed(array.shape[1]))
    columns = Columns(places, lambda place: with_plain_gaps(array[:, place]), lambda: array if whole else None)
    return Frame(columns, len(array), named=False)


def _of_data_frame(X: Any) -> Frame:
    library = next((name for name in ("pandas", "polars") if _is_frame_of(name, X)), None)
    labels = (
        np.asarray(X.columns).tolist() if library == "pandas" else list(getattr(X, "column_names", ()) or X.columns)
    )
    places = dict(zip(map(str, labels), count()))
    if len(places) < len(labels):
        name, copies = Counter(map(str, labels)).most_common(1)[0]
        raise NetlingError(f"X has {copies} columns named {name!r}. Give each its own name.")
    numbered = bool(labels) and not isinstance(labels[0], str) and set(labels) == set(range(len(labels)))
    if numbered:
        places = {f"column_{int(label) + 1}": place for place, label in enumerate(labels)}
    if not library:
        import narwhals as nw

        X = nw.from_native(X)
        X = X.collect() if isinstance(X, nw.LazyFrame) else X

    def fetch(place: int) -> Given:
        label = labels[place]
        return _of_series(X.iloc[:, place] if library == "pandas" and not isinstance(label, str) else X[label])

    return Frame(Columns(places, fetch, lambda: _block(X, library)), len(X), not numbered, numbered)


def _is_frame_of(library: str, X: object) -> bool:
    return isinstance(X, getattr(sys.modules.get(library), "DataFrame", ()))


def _block(X: Any, library: str | None) -> NDArray[Any] | None:
    rows, width = X.shape
    if library == "pandas":
        if rows == 1:  # in a fifth of the time that `to_numpy` takes with text
            with suppress(ValueError, TypeError):  # from a gap among categories that are whole numbers
                row = X.iloc[0]
                if row.dtype in (object, np.float64):
                    return np.asarray(row.to_numpy()[None])
        tiny = rows <= FEW and rows * width <= 200  # for which a look at the types costs more than it saves
        if not tiny and rows * width <= BLOCK and all(map(_is_plain_number, X.dtypes)):
            return np.asarray(X.to_numpy())
        # Left to choose a type, pandas casts the gaps of a categorical column to whole numbers.
        return np.asarray(X.to_numpy(object)) if rows <= FEW else None
    if library == "polars" and rows <= FEW and not polars_would_hang():
        return np.fromiter(chain.from_iterable(_polars_rows(X)), object).reshape(rows, width)
    return None


def _polars_rows(X: pl.DataFrame) -> Iterable[Sequence[object]]:
    """Dates are left out. They are read by column anyway, and Polars panics at those that Python cannot hold."""
    copied = list(map(_is_copied, map(type, X.dtypes)))
    if all(copied):
        return X.rows()
    columns = (column.to_list() if copy else [...] * len(X) for column, copy in zip(X, copied, strict=True))
    return zip(*columns, strict=True)


@lru_cache
def _is_copied(kind: type[pl.DataType]) -> bool:
    return not (kind.is_temporal() or kind.is_nested())


def _is_plain_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def _of_series(series: Any) -> Given:
    if _is_plain_number(series.dtype):
        return np.asarray(series.to_numpy())
    import narwhals as nw

    column = nw.from_native(series, series_only=True)
    dtype = column.dtype
    of_polars = column.implementation.is_polars()
    if isinstance(dtype, nw.Datetime) and dtype.time_zone and not of_polars:  # Polars gives UTC unasked
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    categorical = dtype in (nw.Categorical, nw.Enum)
    if (categorical or dtype == nw.String) and len(column) > MANY and (coded := _coded(column)):
        return replace(coded, categorical=categorical)
    if dtype.is_nested() and of_polars:
        require_polars(f"The nested column {shown(column.name)}")
    wide = "Int128" in repr(dtype)  # which NumPy lacks
    values: NDArray[Any] = np.fromiter(column.to_list(), object) if wide else column.to_numpy()
    if values.ndim > 1:  # lists of one length, which are no numbers
        values = np.fromiter(map(str, values), object)
    elif values.dtype == object and not of_polars:  # whose gaps are None already
        values = np.where(column.is_null().to_numpy(), np.array(None), values)
    return replace(Coded.of(values), categorical=True) if categorical else values


def _coded(column: nw.Series[Any]) -> Coded | None:
    native = column.to_native()
    if column.implementation.is_pandas():
        if getattr(native.dtype, "storage", None) == "python":
            native = np.asarray(native)  # which is coded in two thirds of the time
        try:
            codes, distinct = sys.modules["pandas"].factorize(native)
        except TypeError:  # lists among the text
            return None
        texts = distinct.tolist()
        if set(map(type, texts)) != {str}:
            return None
    elif column.implementation.is_polars() and not polars_would_hang():
        import polars as pl

        distinct = native.alias("").unique(maintain_order=True).drop_nulls().cast(pl.String)
        codes = native.alias("").cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        texts = distinct.to_list()
    else:
        return None
    if (codes < 0).any():
        codes = np.where(codes < 0, len(texts), codes)
        texts.append(None)
    return Coded(np.array(texts, object), codes)


def read_values(frame: Frame, schema: Schema, columns: Sequence[Column]) -> tuple[dict[str, Given], list[str]]:
    """These columns of `schema`, as they were read in training: floats, moments or labels. And any warnings."""
    values = {}
    unparsed = {}
    for column in columns:
        found = read_stored(frame.columns[column.name], column, schema.missing)
        if found is None:
            unparsed[column.name] = frame.columns[column.name]
        else:
            values[column.name] = found
    if not unparsed:
        return values, []
    parsed, doubts = with_polars(_parse_as_trained, Frame(unparsed, frame.rows), schema.narrow(unparsed))
    return values | parsed, doubts


def _parse_as_trained(frame: Frame, schema: Schema) -> tuple[dict[str, NDArray[Any]], list[str]]:
    notes = Notes()
    typed, _ = _parse(frame, schema.names, {column.name: column for column in schema.columns}, schema, notes)
    return {name: series.to_numpy() for name, (series, _) in typed.items()}, notes.warnings()


def read_frame(frame: Frame, expected: Schema | None = None) -> tuple[pl.DataFrame, Schema, list[str]]:
    """A frame to train on, like that of a file, its schema, and any warnings.

    Without `expected`, the kinds are decided here.
    """
    from netling.tables.columns.cells import frame_of

    if expected:
        values, doubts = read_values(frame, expected, expected.columns)
        return frame_of([_series(values[name]).alias(name) for name in expected.names], frame.rows), expected, doubts
    _text_series([*frame.columns])  # names can be broken too
    notes = Notes()
    typed: dict[str, Typed] = {}
    for name, given in frame.columns.items():
        if isinstance(given, Coded):
            continue
        kind, stored = stored_values(given)
        if kind in ("text", "flag") or not is_plain(given, stored := np.ascontiguousarray(stored)):
            continue
        typed[name] = _series(stored), Column(name, "time" if kind == "duration" else kind)
    coded = {name: given for name, given in frame.columns.items() if isinstance(given, Coded)}
    wanted = {name: Column(name, "text") for name, given in coded.items() if given.categorical}
    parsed, conventions = _parse(frame, [name for name in frame.columns if name not in typed], wanted, None, notes)
    typed |= parsed
    schema = Schema(tuple(typed[name][1] for name in frame.columns), **conventions)
    return frame_of([typed[name][0].alias(name) for name in frame.columns], frame.rows), schema, notes.warnings()


def _series(values: Given) -> pl.Series:
    import polars as pl

    if isinstance(values, Coded):
        return _text_series(values.texts.tolist()).gather(values.codes)
    return pl.Series(values)


def _text_series(texts: list[str | None]) -> pl.Series:
    import polars as pl

    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError as error:
        raise NetlingError(
            f"The text {error.object[:60]!a} has a broken character. Read the table again with its right encoding."
        ) from error


def _parse(
    frame: Frame, names: Collection[str], wanted: Mapping[str, Column], expected: Schema | None, notes: Notes
) -> tuple[dict[str, Typed], dict[str, Any]]:
    """These columns through the reader of files, and the conventions that it found."""
    import polars as pl

    from netling.tables.columns.cells import Cells, Origin
    from netling.tables.columns.reader import ColumnReader

    columns = []
    for name in names:
        coded = Coded.of(frame.columns[name])
        text = _text_series(coded.texts.tolist())
        origin = Origin("X", mixed=has_numbers(frame.columns[name]), in_python=True)
        codes = pl.Series(coded.codes.astype(np.uint32))
        columns.append(Cells(name, text, pl.Series(np.arange(len(text))), origin, codes=codes))
    reader = ColumnReader(Conventions(), expected, notes)
    typed = reader.read_all(columns, wanted)
    by_row = {cells.name: (cells.by_row(typed[cells.name][0]), typed[cells.name][1]) for cells in columns}
    return by_row, reader.conventions()
