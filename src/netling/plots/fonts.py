"""Fonts for names in scripts that Matplotlib's own font lacks, such as Chinese."""

import functools
from contextlib import suppress

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text


def families_for(text: str) -> list[str]:
    """The usual font families, then installed ones with the characters that those lack."""
    usual = list(mpl.rcParams["font.family"])
    if text.isascii():
        return usual
    known = _characters(font_manager.findfont(font_manager.FontProperties(family=usual)))
    found = (_family_with(ord(character)) for character in text if character >= " " and ord(character) not in known)
    return [*usual, *dict.fromkeys(filter(None, found))]


def give_fonts(figure: Figure) -> None:
    """To each text that needs more than the usual."""
    for text in figure.findobj(Text):
        if len(families := families_for(text.get_text())) > len(mpl.rcParams["font.family"]):
            text.set_fontfamily(families)


@functools.cache
def _characters(path: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps, has nothing to offer
        font = font_manager.get_font(path)
        return frozenset(font.get_charmap() if font.scalable else ())
    return frozenset()


@functools.cache
def _installed() -> list[str]:
    """Asked of the system, as Matplotlib's own list lacks what was installed after its first run. Plain faces first."""
    return sorted(font_manager.findSystemFonts(), key=lambda path: ("regular" not in path.lower(), path))


@functools.cache
def _family_with(character: int) -> str | None:
    return next((_family_of(path) for path in _installed() if character in _characters(path)), None)


@functools.cache
def _family_of(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return font_manager.get_font(path).family_name
