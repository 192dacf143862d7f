"""The first compilation, and what later processes find of it."""

import errno
import shutil
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import netling

ONE_UNIT = """
    import netling as nl
    net = nl.Network([1, 1, 1], "leaky_relu", "linear")
    net.parameters = [1, 0, 1, 0]
    print(round(net.predict([-100]).item()))
"""
# Where it does not matter what is compiled, the smallest routine is quicker.
ONE_ROUTINE = """
    import numpy as np
    from netling.engine.kernels.updating import Updater, spread_tied
    w = np.float32([0, -1])
    spread_tied(Updater(parameters=w, tied=1, width=1, followers=np.int64([0]), leaders=np.int64([1])))
    print(round(w[0]))
"""
# Permissions do not stop root, so the system's answer is put in their place.
REFUSING = """
    import os, sys
    def refuse(event, details):
        if event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR) and str(details[0]).startswith(sys.argv[1]):
            raise OSError(int(sys.argv[2]), "refused")
    sys.addaudithook(refuse)
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package that has never been compiled."""
    copy = tmp_path / "site" / "netling"
    shutil.copytree(Path(netling.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    return copy


@pytest.fixture
def start(python, package, tmp_path):
    """Runs a script on the copy, for a user with an empty cache folder."""
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    usual = {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": "", **homes}
    return lambda script, *arguments, **environment: python(script, *arguments, **usual | environment)


def compiled(done):
    assert done.stdout == "-1\n"
    return "compiling" in done.stderr


def test_two_processes_compile_at_once_and_an_edited_equation_is_compiled_again(start, package, tmp_path):
    def run(_=None):
        return start(ONE_UNIT, NUMBA_CACHE_DIR=str(tmp_path / "cache"))

    with ThreadPoolExecutor(2) as pool:
        assert sum(map(compiled, pool.map(run, range(2)))) >= 1
    names = " ".join(path.name for path in (tmp_path / "cache").iterdir())
    assert "predict" in names
    assert "one_net" not in names, "predicting needs no training kernel"
    cached = run()
    assert (cached.stdout, cached.stderr) == ("-1\n", "")

    equations = package / "equations" / "activations.py"
    equations.write_text(equations.read_text("utf-8").replace("0.01", "0.250"), "utf-8")
    assert run().stdout == "-25\n"


def test_a_prebuilt_cache_serves_read_only_and_damaged_files_are_compiled_again(start, package):
    assert compiled(start(ONE_UNIT))
    assert not compiled(start(REFUSING + ONE_UNIT, "", errno.EACCES))

    files = sorted(package.rglob("*.compiled"))
    damages = [lambda _: b"", lambda whole: whole[:-100], lambda whole: whole[:2000] + bytes(4096) + whole[6096:]]
    assert len(files) >= len(damages)
    for file, damage in zip(files, damages, strict=False):
        file.write_bytes(damage(file.read_bytes()))
    assert compiled(start(ONE_UNIT))
    assert not compiled(start(ONE_UNIT))


@pytest.mark.skipif(sys.platform == "win32", reason="would write to the real user's cache folder")
def test_a_read_only_installation_compiles_once_into_the_users_cache(start, package):
    assert compiled(start(REFUSING + ONE_ROUTINE, package, errno.EACCES))
    assert not compiled(start(REFUSING + ONE_ROUTINE, package, errno.EACCES))
    assert not list(package.rglob("*.compiled"))


def test_it_runs_where_no_cache_can_be_written(start, tmp_path):
    assert compiled(start(REFUSING + ONE_ROUTINE, "", errno.ENOSPC))
    assert not [*tmp_path.rglob("*.compiled"), *tmp_path.rglob("*.part")]


def test_ctrl_c_anywhere_in_the_first_import_and_compilation_leaves_the_next_call_working(start):
    script = """
        import signal, sys
        import netling as nl
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def press(event, details):
            if event == "import" and details[0].startswith("numba."):
                signal.raise_signal(signal.SIGINT)
        sys.addaudithook(press)
        for interrupted in range(20):
            try:
                net = nl.Network([1, 1, 1], "leaky_relu", "linear")
                net.parameters = [1, 0, 1, 0]
                print(round(net.predict([-100]).item()), interrupted >= 2)
                break
            except KeyboardInterrupt:
                pass
    """
    assert start(script).stdout == "-1 True\n"


def test_what_the_assistant_compiled_is_kept_and_computes_what_this_process_would(start, package):
    script = """
        import contextlib, sys, time
        from pathlib import Path
        import netling as nl
        from netling.engine.simd import assistant, compiling

        @contextlib.contextmanager
        def waiting(symbols):
            with assistant.assisted(symbols) as folder:
                deadline = time.monotonic() + 200
                while folder and len([*Path(folder).glob("*.compiled")]) < len(symbols) and time.monotonic() < deadline:
                    time.sleep(0.05)
                yield folder

        assistant.WORTH_STARTING = 1
        assistant._has_spare_core = assistant.has_python = lambda: True  # an emulated one has another name
        compiling.assisted, compiling._Routine.compile = waiting, None
    """
    assert compiled(start(textwrap.dedent(script) + textwrap.dedent(ONE_UNIT)))
    assert not compiled(start(ONE_UNIT))


def test_an_assistant_that_cannot_start_is_not_missed(start):
    script = """
    import sys
    from netling.engine.simd import assistant
    assistant.WORTH_STARTING, assistant._has_spare_core, sys.executable = 1, lambda: True, "no such folder/python"
    """
    assert compiled(start(script + ONE_ROUTINE))
