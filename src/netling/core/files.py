"""Writing files so that a failure never leaves half of one."""

import errno
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from netling.errors import NetlingError

PathLike = str | os.PathLike[str]

_ANY_WRITER = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_IN_USE = (32, 33)  # Windows' codes for a file that another program has open, or has locked


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on disk. A stream is written directly."""
    with _explained(path):
        if (outlet := _outlet(Path(path))) is not None:
            with open(outlet, "wb", closefd=isinstance(outlet, Path)) as stream:
                yield stream
            return
        with _draft_for(path) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            stream.close()  # Windows renames no open file
            Path(stream.name).replace(Path(path).resolve())


def check_output(path: PathLike, *inputs: PathLike) -> None:
    """Before any long work, refuse an output that cannot be written or would replace an input."""
    target = Path(path)
    with _explained(path):
        if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise NetlingError(f"{path} is an input of this command. Choose another name for the output.")
        if _outlet(target) is None:
            with _draft_for(path):
                pass


def _outlet(path: Path) -> int | Path | None:
    """What to open if the path is a device, a pipe, or a name such as /dev/stdout for a file that is already open."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError, NotADirectoryError:
        return None
    # Opening /dev/stdout anew would empty the file behind it, which the shell may have opened to append.
    link = path
    while link.parent.resolve() != Path("/dev/fd").resolve() or not link.name.isdigit():
        if not link.is_symlink():
            return path if stat.S_ISCHR(mode) or stat.S_ISFIFO(mode) else None
        link = link.parent / link.readlink()
    return int(link.name)


@contextmanager
def _draft_for(path: PathLike) -> Iterator[BinaryIO]:
    """An empty file beside the one at `path` and with its permissions, unless that one must not be replaced."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise NetlingError(f"Cannot write {path}: its folder does not exist. Create the folder first.")
    old = target.stat() if target.exists() else None
    if old:
        if not stat.S_ISREG(old.st_mode):
            kind = "a folder" if target.is_dir() else "not an ordinary file"
            raise NetlingError(f"{path} is {kind}. Give the name of a file to write.")
        # A rename asks only the folder's permission, and root needs none.
        if not old.st_mode & _ANY_WRITER or not os.access(target, os.W_OK):
            raise NetlingError(f"{path} is read-only. Choose another name, or make the file writable.")
        target.rename(target)  # changes nothing, but Windows refuses it while the file is open elsewhere
    draft = target.with_name(f".netling-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as stream:
            if old and sys.platform != "win32":
                with suppress(OSError):  # only root may give a file away, and some file systems have no owners
                    os.fchown(stream.fileno(), -1, old.st_gid)
                    os.fchown(stream.fileno(), old.st_uid, -1)
                os.fchmod(stream.fileno(), stat.S_IMODE(old.st_mode))
            yield stream
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if getattr(error, "winerror", None) in _IN_USE:
            problem = "it is open in another program, such as Excel. Close it, or choose another name"
        elif error.errno == errno.ELOOP:
            problem = "its symbolic links lead in a circle. Remove the link, or choose another name"
        else:
            problem = f"{error.strerror or error}. Choose a file in a writable folder with room"
        raise NetlingError(f"Cannot write {path}: {problem}.") from error
