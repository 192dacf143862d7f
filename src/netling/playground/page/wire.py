"""Commands and replies as bytes, which is how they travel to a server and to a worker alike."""

import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from netling.errors import NetlingError
from netling.playground.page import Page

ALIGNMENT = 8  # a typed array must start at a multiple of its item size


def answer(page: Page, request: str | bytes) -> bytes:
    """The page's reply to a command in JSON. If it refuses, the reply has only the `error`."""
    try:
        command: dict[str, Any] = {**json.loads(request)}
    except ValueError, TypeError, RecursionError:
        return encode({"error": "A command must be a JSON object."})
    try:
        return encode(page.obey(command))
    except NetlingError as refusal:
        return encode({"error": refusal.args[0]})  # as it is, whatever the terminal can show


def encode(message: Mapping[str, Any]) -> bytes:
    """For static/wire.js: the length of a JSON text, that text, then the arrays it points at.

    Surfaces as JSON numbers would take longer to write than to compute.
    """
    arrays = bytearray()

    def pointer(array: np.ndarray) -> dict[str, Any]:
        kind = {"float64": "f8", "uint8": "u1", "bool": "u1"}.get(array.dtype.name, "f4")
        start = len(arrays)
        arrays.extend((array if np.isfinite(array).all() else np.nan_to_num(array)).astype(f"<{kind}").tobytes())
        arrays.extend(bytes(-len(arrays) % ALIGNMENT))
        return {"$array": [kind, start, array.size]}

    text = json.dumps(message, default=pointer, allow_nan=False).encode()
    text += b" " * (-(4 + len(text)) % ALIGNMENT)
    return struct.pack("<I", len(text)) + text + arrays
