"""Reading lists of numbers from the command line."""

import re

from netling.errors import NetlingError


def layer_sizes(option: str, text: str) -> tuple[int, ...]:
    """From 6-2-1 or 6,2,1. A lone 0 is no layer at all."""
    if not re.fullmatch(r"\d{1,12}(( *- *\d{1,12})*|([, ]+\d{1,12})*)", text.strip()):
        raise NetlingError(f"{option} takes one net's layer sizes, such as 8 or 64,32; found {text!r}.")
    sizes = tuple(map(int, re.findall(r"\d+", text)))
    return () if sizes == (0,) else sizes
