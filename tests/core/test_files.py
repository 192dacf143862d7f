import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import netling as nl
from netling.core.files import atomic_write, check_output

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def write(path):
    with atomic_write(path) as stream:
        stream.write(b"new")


@pytest.fixture
def old(tmp_path):
    """A file that is to be the only one in its folder afterwards."""
    path = tmp_path / "old.csv"
    path.write_bytes(b"old")
    yield path
    assert list(tmp_path.iterdir()) == [path]


@pytest.fixture(params=[check_output, write])
def attempt(request):
    """Whatever stops the writing must stop the check before the work, too."""
    return request.param


def test_the_check_leaves_no_trace(old):
    check_output(old)
    check_output(old.with_name("other.csv"))
    assert old.read_bytes() == b"old"


def test_a_read_only_file_is_kept(old, attempt):
    old.chmod(0o444)
    with pytest.raises(nl.NetlingError, match="read-only"):
        attempt(old)
    assert old.read_bytes() == b"old"


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root writes another owner's file")
def test_owner_and_mode_are_kept(old):
    os.chown(old, 1234, 5678)
    old.chmod(0o640)
    write(old)
    found = old.stat()
    assert (old.read_bytes(), found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)) == (b"new", 1234, 5678, 0o640)


@posix_only
@pytest.mark.parametrize("name", ["one", "one/inside"])
def test_a_loop_of_links_is_refused(tmp_path, attempt, name):
    (tmp_path / "one").symlink_to("other")
    (tmp_path / "other").symlink_to("one")
    with pytest.raises(nl.NetlingError, match="circle"):
        attempt(tmp_path / name)
    assert (tmp_path / "one").is_symlink()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (".", "is a folder"),
        ("gone/x", "does not exist"),
        ("old.csv/x", "does not exist"),
        pytest.param("x" * 300, "too long", marks=posix_only, id="long"),
    ],
)
def test_impossible_names_are_refused(old, attempt, name, message):
    with pytest.raises(nl.NetlingError, match=message):
        attempt(old.parent / name)


def test_a_file_that_windows_holds_open_is_to_be_closed(old, attempt, monkeypatch):
    def in_use(*_):
        error = PermissionError(13, "The process cannot access the file")
        error.winerror = 32
        raise error

    if sys.platform != "win32":
        monkeypatch.setattr(Path, "rename", in_use)
    with old.open(), pytest.raises(nl.NetlingError, match="Close it"):
        attempt(old)
    assert old.read_bytes() == b"old"


@posix_only
def test_a_file_that_the_shell_opened_to_append_is_appended_to(old):
    with old.open("ab") as opened:
        write(f"/dev/fd/{opened.fileno()}")
        opened.write(b"!")
    assert old.read_bytes() == b"oldnew!"


@posix_only
def test_predicting_to_dev_stdout_appends(tmp_path, netling):
    model, rows, collected = (tmp_path / name for name in ("xor.netling", "rows.csv", "all.csv"))
    nl.Network([2, 1], seed=0).save(model)
    rows.write_text("a,b\n0,1\n1,1\n")
    collected.write_text("earlier\n")
    with collected.open("ab") as stream:
        command = [sys.executable, "-m", "netling", "predict", model, rows, "-o", "/dev/stdout"]
        subprocess.run(command, stdout=stream, check=True)
    assert collected.read_text() == "earlier\n" + netling("predict", model, rows).stdout
