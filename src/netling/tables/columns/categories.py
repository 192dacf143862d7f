"""Text columns: one category for the spellings that mean the same."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from netling.core.words import shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Cells
from netling.tables.columns.formulas import unguard
from netling.tables.columns.notes import Notes

MAX_LABELS = 20_000

# Short answers that people type in either case.
_ANSWERS = ({"y", "n"}, {"t", "f"}, {"m", "f"}, {"no", "ok", "ja", "si"})


def read_categories(
    cells: Cells, case: str | None, known: Sequence[str] | None, notes: Notes
) -> tuple[pl.Series, tuple[str, ...]]:
    """The column with one spelling a category, and its labels. `known` labels are those of training."""
    counts = cells.text.drop_nulls().alias("text").value_counts().sort(["count", "text"], descending=[True, False])
    found = counts["text"]
    # Known labels go first, so that theirs is the spelling that the others take.
    trained = pl.Series(known or (), dtype=pl.String)
    meant = unguard(found) if cells.origin.separator else found
    spellings = pl.concat([trained, meant.str.normalize("NFC")])
    keys = _keys(spellings)
    if case != "keep":
        if case is None and known is None:
            _refuse_meaningful_case(cells, keys)
        keys = keys.str.to_lowercase()
    chosen = pl.DataFrame({"spelling": spellings, "key": keys}).select(pl.col("spelling").first().over("key"))
    labels = chosen.to_series()[len(trained) :]

    merged = labels != spellings[len(trained) :]
    if merged.any():
        before, after = found.filter(merged), labels.filter(merged)
        more = f" and {len(before) - 1:,} more" if len(before) > 1 else ""
        item = f"{shown(before[0])} as {shown(after[0])}{more} in {shown(cells.name)}"
        remedy = "To keep letter cases apart, use --case keep." if case is None and known is None else ""
        notes.gather("Read as one category", item, remedy)
    values = cells.text if labels.equals(found) else cells.text.replace(found, labels)
    return values, tuple(labels.unique(maintain_order=True).head(MAX_LABELS))


def _keys(spellings: pl.Series) -> pl.Series:
    """What stays of a label without odd spaces, letter forms, a closing period or a `.0`."""
    spaced = spellings.str.normalize("NFKC").str.replace_all(r"\s+", " ")
    return spaced.str.replace(r"^(-?\d+)\.0$|(\w)\.$", "${1}${2}")


def _refuse_meaningful_case(cells: Cells, keys: pl.Series) -> None:
    """In codes of a letter or two, such as `a` and `A` or `Co` and `CO`, case may be all that differs."""
    variants = defaultdict(set)
    for key in keys.filter(keys.str.len_chars() <= 2):
        variants[key.lower()].add(key)
    clashes = {key: sorted(forms) for key, forms in variants.items() if len(forms) > 1}
    short = {key for key in variants if key.isalpha()}
    if not clashes or any(short <= answers for answers in _ANSWERS):
        return
    if keys.str.len_chars().gt(2).sum() > 4 * len(variants):
        return  # a few short entries among words or sentences
    first, second = next(iter(clashes.values()))[:2]
    _, opening = cells.first(_keys(cells.text).is_in([second, "'" + second]))
    raise NetlingError(
        f"{opening} differs from {shown(first)} only in letter case. "
        "Use --case keep if they are two categories, or --case fold if they are one."
    )
