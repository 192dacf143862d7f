"""Users' names and values as pictures and the playground show them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

LONGEST_NAME = 32
_SHORTEST = 8  # characters that still say something
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")  # none of these may stand in an SVG


def plain(name: object, longest: int = LONGEST_NAME) -> str:
    """A user's name on one line. A long one loses its middle, as similar names tend to differ at an end."""
    text = _UNPRINTABLE.sub(" ", str(name))
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def distinct(names: Iterable[object], longest: int = LONGEST_NAME) -> list[str]:
    """Each name as `plain` gives it, except that those which would then look alike keep the part where they differ."""
    texts = [str(name) for name in names]
    captions = [plain(text, longest) for text in texts]
    alike = defaultdict(list)
    for place, caption in enumerate(captions):
        alike[caption].append(place)
    head = longest // 4
    for places in alike.values():
        group = [texts[place] for place in places]
        if len(set(group)) == 1 or longest <= _SHORTEST:
            continue
        ends = zip(min(group), max(group), strict=False)  # what these two start with, all do
        shared = "".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], ends))
        start = len(re.sub(r"[^\W_]{1,3}$", "", shared))  # a little before the first difference
        rests = distinct([text[start:] for text in group], longest - head - 1)
        for place, rest in zip(places, rests, strict=True):
            captions[place] = f"{plain(shared[:head])}…{rest}" if start > head else captions[place]
    return captions


def amount(value: float) -> str:
    """A value of the user's data, to four digits or in whole units."""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e10 else f"{value + 0.0:.4g}"
