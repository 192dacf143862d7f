import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import settings

settings.register_profile("netling", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("netling")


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
