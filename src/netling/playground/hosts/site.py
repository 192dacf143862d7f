"""The playground as plain files. The browser runs this same package, under Pyodide and on NumPy."""

import io
import json
import os
import pickle
import shlex
import zipfile
from pathlib import Path
from typing import Any

import netling
from netling.core.files import PathLike, atomic_write
from netling.errors import NetlingError
from netling.playground.data.library import TableSource
from netling.playground.data.published import PublishedTable
from netling.playground.hosts.catalog import catalog, static_files
from netling.playground.hosts.worker import TABLE

PYODIDE_VERSION = "314.0.8"  # its lock file pins NumPy
CDN = f"https://cdn.jsdelivr.net/pyodide/v{PYODIDE_VERSION}/full/"
RUNTIME_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json")
MANIFEST = "netling-site.json"
_NOT_NEEDED = ("cli", "demos", "plots", "engine/compiled", "engine/kernels", "engine/simd")


def write_site(folder: PathLike, file: TableSource | None = None, runtime: PathLike | None = None) -> int:
    """Returns its size in bytes. An earlier site is replaced, and other files in the folder are left alone."""
    copied, wheel = ({}, None) if runtime is None else _runtime(Path(runtime))
    files = {
        **{f"runtime/{name}": content for name, content in copied.items()},
        "netling.zip": _package(None if file is None else PublishedTable.of(file)),
        **static_files(),
        **static_files("site"),
    }
    manifest = {
        "pyodide": CDN if runtime is None else "runtime/",
        "numpy": wheel,
        "catalog": catalog(in_browser=True),
        "files": [MANIFEST, *files],
    }
    files = {MANIFEST: json.dumps(manifest).encode(), **files}  # first, so that a site cut short can be written again
    root = Path(folder)
    earlier = _earlier_site(root)
    for name in files:
        if name not in earlier and os.path.lexists(root / name):
            raise NetlingError(f"{root / name} would be overwritten, and is not a playground's. Choose a new folder.")
    try:
        (root / "runtime" if copied else root).mkdir(parents=True, exist_ok=True)
        for name in earlier - files.keys():
            (root / name).unlink()
    except OSError as error:
        raise NetlingError(f"Cannot make the folder {root} ready: {error.strerror}. Choose another.") from None
    for name, content in files.items():
        with atomic_write(root / name) as stream:
            stream.write(content)
    return sum(map(len, files.values()))


def _earlier_site(root: Path) -> set[str]:
    """The files in this folder that its manifest lists."""
    try:
        listed = set(json.loads((root / MANIFEST).read_bytes())["files"])
    except OSError, ValueError, LookupError, TypeError:
        return set()
    return listed & {path.relative_to(root).as_posix() for path in (*root.glob("*"), *root.glob("runtime/*"))}


def _package(table: PublishedTable | None) -> bytes:
    root = Path(netling.__file__).parent
    contents = {
        path.relative_to(root.parent).as_posix(): path.read_bytes()
        for path in sorted(root.rglob("*.py"))
        if not any(path.is_relative_to(root / folder) for folder in _NOT_NEEDED)
    }
    if table:
        contents[TABLE] = pickle.dumps(table, protocol=5)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in contents.items():  # without dates, so that the same site is the same files
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _runtime(folder: Path) -> tuple[dict[str, bytes], str]:
    """Pyodide's files and NumPy's wheel by name, and the wheel's name. They may lie in subfolders."""
    remedy = f"Put the files of npm's pyodide@{PYODIDE_VERSION} there."

    def rank(loader: Path) -> tuple[int, int, Path]:
        """The most complete comes first, and then the nearest."""
        return sum(not (loader.parent / name).exists() for name in RUNTIME_FILES), len(loader.parts), loader

    if not (loader := min(folder.rglob(RUNTIME_FILES[0]), key=rank, default=None)):
        raise NetlingError(f"There is no {RUNTIME_FILES[0]} in {folder}. {remedy}")
    try:
        files = {name: (loader.parent / name).read_bytes() for name in RUNTIME_FILES}
    except OSError as error:
        raise NetlingError(f"Cannot read {error.filename}: {error.strerror}. {remedy}") from None
    for name, content in files.items():
        if not content or (name.endswith(".zip") and not zipfile.is_zipfile(io.BytesIO(content))):
            raise NetlingError(f"{loader.parent / name} is damaged. {remedy}")
    try:
        info: Any = json.loads(files["pyodide-lock.json"])["info"]
        python, abi = ".".join(info["python"].split(".")[:2]), info["abi_version"]
    except ValueError, LookupError, TypeError, AttributeError:
        raise NetlingError(f"{loader.parent / 'pyodide-lock.json'} is damaged. {remedy}") from None
    wheels = sorted(folder.rglob(f"numpy-*-cp{python.replace('.', '')}-*_{abi}_wasm32.whl"))
    if not wheels or not zipfile.is_zipfile(wheels[-1]):
        raise NetlingError(
            f"There is no whole NumPy wheel for this Pyodide in {folder}. Fetch it with: pip download numpy --no-deps "
            f"--only-binary :all: --python-version {python} --platform pyemscripten_{abi}_wasm32 "
            f"--dest {shlex.quote(str(folder))}"
        )
    return files | {wheels[-1].name: wheels[-1].read_bytes()}, wheels[-1].name
