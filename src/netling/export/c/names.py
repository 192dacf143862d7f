"""Users' names, as C accepts them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

LONGEST_WORD = 40
# Labels such as <=50K and >50K, or -1 and 1, differ only in their signs.
_SIGNS = {"<=": " le ", ">=": " ge ", "<": " lt ", ">": " gt ", r"\+": " plus ", r"^-(?=\d)|-$": " minus ", "ß": "ss"}


def word(text: str) -> str:
    """The ASCII letters and digits of a text, with single underscores between them. May be empty."""
    for sign, spelling in _SIGNS.items():
        text = re.sub(sign, spelling, text)
    plain = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return "_".join(re.findall("[A-Za-z0-9]+", plain))[:LONGEST_WORD].rstrip("_")


def prefix_for(name: str) -> str:
    """What all of a header's names start with."""
    start = word(name)
    return start if start[:1].isalpha() else f"model_{start}".rstrip("_")


def constants(texts: Iterable[str]) -> list[str]:
    """A different word in capitals for each text."""
    return distinct([word(text).upper() for text in texts])


def distinct(words: list[str]) -> list[str]:
    """Words that would clash, or be empty, end in their index."""
    while True:
        uses = Counter(words)
        if len(uses) == len(words) and "" not in uses:
            return words
        words = [each if each and uses[each] == 1 else f"{each}_{at}".lstrip("_") for at, each in enumerate(words)]


def quoted(text: str) -> str:
    """In ASCII, for use in a comment, which it can neither end nor continue onto the next line."""
    shown = "".join(each if " " <= each <= "~" else ascii(each)[1:-1] for each in text)
    return '"' + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", r"\\", shown) + '"'


def string(text: str) -> str:
    """A literal of the text in UTF-8. Octal escapes, unlike hexadecimal ones, cannot swallow the next letter."""
    spelled = (
        f"\\{chr(byte)}" if byte in b'"\\?' else chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(spelled)}"'
