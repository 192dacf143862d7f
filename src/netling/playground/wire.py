"""Messages to the page: the length of a JSON text, that text, then the arrays that it points at.

static/wire.js reads them. Surfaces as JSON numbers would take longer to write than to compute.
"""

import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

ALIGNMENT = 8  # a typed array must start at a multiple of its item size


def encode(message: Mapping[str, Any]) -> bytes:
    arrays = bytearray()

    def pointer(array: np.ndarray) -> dict[str, Any]:
        kind = {"float64": "f8", "uint8": "u1", "bool": "u1"}.get(array.dtype.name, "f4")
        start = len(arrays)
        arrays.extend(np.nan_to_num(array).astype(f"<{kind}").tobytes())
        arrays.extend(bytes(-len(arrays) % ALIGNMENT))
        return {"$array": [kind, start, array.size]}

    text = json.dumps(message, default=pointer, allow_nan=False).encode()
    text += b" " * (-(4 + len(text)) % ALIGNMENT)
    return struct.pack("<I", len(text)) + text + arrays
