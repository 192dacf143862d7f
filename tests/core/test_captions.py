import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from netling.core.axes import not_drawn, slot_inputs
from netling.core.captions import LONGEST_NAME, distinct
from netling.core.model import Slot


def test_long_names_keep_the_part_where_they_differ():
    names = [f"Temperature at the {place} of the second reactor (°C)" for place in ("inlet", "outlet")]
    assert distinct([*names, "mass"]) == ["Temperat…inlet of th…actor (°C)", "Temperat…outlet of t…actor (°C)", "mass"]


@given(st.sets(st.text("ab1 ", min_size=1, max_size=4), max_size=6), st.integers(0, 40), st.integers(0, 40))
def test_names_with_a_short_difference_anywhere_stay_apart(parts, before, after):
    captions = distinct(f"{'x' * before}-{part}-{'y' * after}" for part in parts)
    assert len(set(captions)) == len(parts)
    assert all(len(caption) <= LONGEST_NAME for caption in captions)


def test_rows_without_a_place_on_the_axes_are_counted():
    slots = Slot("age", high=80), Slot("town", "category", high=24, categories=tuple(map(str, range(25))))
    rows = np.column_stack([np.where(np.arange(50) < 7, np.nan, 30), np.arange(50) % 25])
    axes = slot_inputs(slots, rows)
    assert not_drawn(axes, rows) == "Not drawn: 7 rows with no age; 18 rows in the 9 rarest categories of town."
    assert not_drawn(axes, np.full((2, 2), np.nan)) == "Not drawn: 2 rows with no age."
    assert not_drawn(axes, rows[7:16]) == ""
