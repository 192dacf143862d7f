"""When the second process that compiles is started, and that nothing is left of it."""

import multiprocessing
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from netling.engine.simd import assistant


@pytest.fixture
def starts(monkeypatch):
    """Tells whether a process would be started for many routines."""
    monkeypatch.setattr(assistant, "config", SimpleNamespace(NUMBA_NUM_THREADS=2))

    def ask():
        with mock.patch.object(assistant.subprocess, "Popen") as popen, assistant.assisted(["routine"] * 20):
            return popen.called

    return ask


@pytest.mark.parametrize("program", ["python", "python3.14t", "Python", "pythonw.exe"])
def test_python_is_started_unless_it_is_frozen(starts, monkeypatch, program):
    monkeypatch.setattr(sys, "executable", f"bin/{program}")
    assert starts()
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    assert not starts()


@pytest.mark.parametrize("program", ["python/uwsgi", "qgis-bin.exe", "python-editor", "", None])
def test_an_application_that_embeds_python_is_not_started_again(starts, monkeypatch, program):
    monkeypatch.setattr(sys, "executable", program)
    assert not starts()


@pytest.mark.parametrize("limit", ["one core", "worker"])
def test_none_is_started_on_one_core_or_by_a_pools_worker(starts, monkeypatch, limit):
    monkeypatch.setattr(sys, "executable", "python")
    if limit == "worker":
        monkeypatch.setattr(multiprocessing, "parent_process", multiprocessing.current_process)
    else:
        assistant.config.NUMBA_NUM_THREADS = 1
    assert not starts()


def test_its_folder_goes_even_if_the_process_that_started_it_is_killed(python):
    script = """
        import os
        from netling.engine.simd import assistant
        assistant.WORTH_STARTING = 0
        assistant._has_spare_core = assistant.has_python = lambda: True  # an emulated one has another name
        with assistant.assisted([]) as folder:
            print(os.path.isdir(folder), folder, flush=True)
            os._exit(0)
    """
    existed, name = python(script).stdout.strip().split(" ", 1)
    deadline = time.monotonic() + 100
    while Path(name).exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (existed, Path(name).exists()) == ("True", False)
