import gc
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("netling", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("netling")
# For speed: the workers fill the cores, which BLAS's idle threads would spin on, and they hold millions of objects.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(100_000)


@pytest.fixture
def python():
    """Runs a script in a new process, and gives what it printed."""

    def run(script, *arguments, **environment):
        command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def netling(monkeypatch, capsysbinary):
    """Runs the command in this process, and gives its exit code and what it printed."""
    from netling.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["netling", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *map(bytes.decode, capsysbinary.readouterr()))

    return run


@pytest.fixture
def run_page(netling, tmp_path, monkeypatch):
    """Runs the Python and the netling commands of a page of the manual, in a folder that has only examples/."""

    def run(page):
        shutil.copytree(Path(__file__).parent.parent / "examples", tmp_path / "examples")
        monkeypatch.chdir(tmp_path)
        names = {}
        for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
            if language == "python":
                exec(compile(code, page.name, "exec"), names)
                continue
            lines = code.replace("\\\n", " ").splitlines()
            for program, *words in filter(None, (shlex.split(line, True) for line in lines)):
                serves_or_is_a_pattern = words[:1] == ["play"] or "MODEL" in words
                if (
                    program == "netling"
                    and not serves_or_is_a_pattern
                    and ("--check" not in words or shutil.which("cc"))
                ):
                    done = netling(*words)
                    assert done.returncode == 0, done.stderr

    return run
