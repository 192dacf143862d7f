"""The model file: one safetensors file, with the settings as JSON under one metadata key.

Nothing in it is code. docs/model-file.md describes the contents.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core import checks
from netling.core.architecture import Architecture
from netling.core.files import PathLike, atomic_write
from netling.core.formula import Formula
from netling.core.optimizers import LevenbergMarquardt
from netling.core.state import Damping, OptimizerState, State
from netling.errors import NetlingError

VERSION = 2
KEY = "netling"
MAX_FILE_BYTES = 4 * 2**30

Arrays = dict[str, NDArray[Any]]


class Contents(NamedTuple):
    kind: str
    settings: dict[str, Any]
    arrays: Arrays


def _checksum(settings: Mapping[str, Any], arrays: Arrays) -> int:
    checksum = zlib.crc32(json.dumps(settings, sort_keys=True).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    return checksum


def to_bytes(contents: Contents) -> bytes:
    import safetensors.numpy

    arrays = {name: np.ascontiguousarray(array) for name, array in contents.arrays.items()}  # safetensors assumes so
    settings = json.loads(json.dumps(contents.settings))
    header = {"version": VERSION, "kind": contents.kind, "crc32": _checksum(settings, arrays), "settings": settings}
    return safetensors.numpy.save(arrays, {KEY: json.dumps(header)})


def write(path: PathLike, contents: Contents) -> None:
    data = to_bytes(contents)
    with atomic_write(path) as stream:
        stream.write(data)


@contextmanager
def reading(path: PathLike) -> Iterator[Contents]:
    """Open a model file. Whatever is found amiss while its contents are unpacked is reported as damage."""
    import safetensors

    if not Path(path).is_file():
        raise NetlingError(f"There is no model file at {path}. Check the name.")
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise NetlingError(f"{path} is larger than any Netling model (4 GB). Check the name.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(KEY)
            arrays = {name: file.get_tensor(name) for name in file.keys()} if text else {}  # noqa: SIM118
    except OSError as error:
        raise NetlingError(f"Cannot read {path}: {error}. Check its permissions.") from None
    except (safetensors.SafetensorError, TypeError, ValueError, AttributeError) as error:
        raise NetlingError(
            f"{path} is not a Netling model, or was cut short ({error}). Give a file written by save or netling train."
        ) from None
    if text is None:
        raise NetlingError(f"{path} holds another program's tensors, not a Netling model. Check the name.")
    try:
        header = json.loads(text)
        version = checks.whole("version", header["version"], 1)
        if version <= VERSION:
            if header["crc32"] != _checksum(header["settings"], arrays):
                raise ValueError("its checksum is wrong")
            yield Contents(header["kind"], header["settings"], arrays)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise NetlingError(f"{path} is damaged: {cause}. Copy or save the model again.") from None
    if version > VERSION:
        raise NetlingError(f"{path} has format {version}, and this Netling reads up to {VERSION}. Upgrade Netling.")


def checked_array(arrays: Arrays, name: str, shape: tuple[int, ...], dtype: type | str = np.float32) -> NDArray[Any]:
    array = arrays[name]
    if array.shape != shape or array.dtype != dtype or not np.isfinite(array).all():
        raise ValueError(f"{name} should be finite {np.dtype(dtype)} of shape {shape}")
    return array.copy()


def pack_state(state: State, prefix: str = "") -> tuple[dict[str, Any], Arrays]:
    settings = {**asdict(state.architecture), "seed": state.seed, "epochs": state.epochs, "optimizer": None}
    arrays = {f"{prefix}parameters": state.parameters}
    if state.input_ranges is not None:
        arrays[f"{prefix}input_ranges"] = state.input_ranges
    saved = state.optimizer_state
    if isinstance(saved, Damping):  # the file has one form for all rules
        saved = OptimizerState(LevenbergMarquardt.tag, 0 * state.parameters, 0 * state.parameters, saved.value)
    if saved:
        settings["optimizer"] = {"rule": saved.rule, "m_total": saved.m_total, "v_total": saved.v_total}
        arrays |= {f"{prefix}m": saved.m, f"{prefix}v": saved.v}
    return settings, arrays


def unpack_state(settings: Mapping[str, Any], arrays: Arrays, prefix: str = "") -> State:
    def function(stored: Any, inputs: int = 1) -> Any:
        return Formula.from_json(stored, inputs, results=2) if isinstance(stored, dict) else stored

    architecture = Architecture.of(
        settings["sizes"],
        [function(each) for each in settings["hidden"]],
        function(settings["output"]),
        function(settings["loss"], inputs=4),
        settings["reduction"],
        **{name: settings[name] for name in ("skip", "bias", "dropout", "dtype") if name in settings},  # from format 2
    )

    def vector(name: str) -> NDArray[Any]:
        return checked_array(arrays, prefix + name, (architecture.parameter_count,), architecture.dtype)

    seed = checks.whole("seed", settings["seed"], 0, checks.MAX_SEED)
    state = State(architecture, vector("parameters"), seed, checks.whole("epochs", settings["epochs"], 0, 2**53))
    if (name := f"{prefix}input_ranges") in arrays:
        state.input_ranges = checked_array(arrays, name, (2, architecture.sizes[0]), architecture.dtype)
    if optimizer := settings["optimizer"]:
        totals = (checks.not_negative(name, optimizer[name]) for name in ("m_total", "v_total"))
        saved = OptimizerState(str(optimizer["rule"]), vector("m"), vector("v"), *totals)
        state.optimizer_state = Damping(saved.m_total) if saved.rule == LevenbergMarquardt.tag else saved
    return state
