"""Writing files so that a failure never leaves half of one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from netling.errors import NetlingError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on disk."""
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():  # a rename would replace the device itself
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        draft = target.with_name(f".netling-{secrets.token_hex(8)}.part")
        try:
            with draft.open("xb") as stream:
                if target.is_file():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise NetlingError(
            f"Cannot write {path}: {error.strerror or error}. Choose a file in a writable folder with room."
        ) from error


def check_output(path: PathLike, *inputs: PathLike) -> None:
    """Before any long work, refuse an output that cannot be written or would replace an input."""
    target = Path(path)
    if target.is_dir():
        raise NetlingError(f"{path} is a folder. Give the name of a file to write.")
    if not target.resolve().parent.is_dir():
        raise NetlingError(f"Cannot write {path}: its folder does not exist. Create the folder first.")
    if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
        raise NetlingError(f"{path} is an input of this command. Choose another name for the output.")
