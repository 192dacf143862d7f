"""The site's files, and its Python outside a browser. test_browser.py runs it inside one."""

import json
import zipfile

import numpy as np
import pytest

import netling as nl
from netling.playground.data.library import Library
from netling.playground.data.published import PublishedTable
from netling.playground.data.tables import File
from netling.playground.hosts import site

WHEEL = "numpy-2.6.0-cp314-cp314-pyemscripten_2026_0_wasm32.whl"


@pytest.fixture(scope="module")
def patients():
    """With names that no net can use, dates, gaps, and categories whose order depends on the training rows."""
    lines = ["name,day,dose,ward,weight"]
    for n in range(60):
        ward, dose = "abc"[n % 3] if n else "alone", "" if n == 5 else n * 0.37 % 2
        day = np.datetime64("2024-01-01") + np.timedelta64(3 * n, "D")
        lines.append(f"Secret{n},{day},{dose},{ward},{50 + n * 0.61 % 9:.2f}")
    return File("\n".join(lines).encode(), "/home/teacher/patients.csv")


@pytest.fixture(scope="module")
def published(patients):
    return Library(PublishedTable.of(patients), takes_uploads=False)


@pytest.fixture
def small_runtime(tmp_path):
    """Stand-ins, where `npm install` and `pip download` would put the real files."""
    (package := tmp_path / "node_modules" / "pyodide").mkdir(parents=True)
    for path in (*(package / name for name in site.RUNTIME_FILES), tmp_path / WHEEL):
        zipfile.ZipFile(path, "w").close()
    (package / "pyodide-lock.json").write_text('{"info": {"python": "3.14.2", "abi_version": "2026_0"}}')
    return tmp_path


@pytest.mark.parametrize("address", ["", "test=0", "test=0.85&features=squares", "without=1,2&test@2=0.5", "without=3"])
def test_a_published_table_gives_the_servers_run(drive, patients, published, address):
    served, on_site = (drive(address=f"{address}&epoch=5", library=each) for each in (Library(patients), published))
    assert on_site.data.names == served.data.names
    assert np.allclose(on_site.weights, served.weights, atol=1e-5)
    assert on_site.frame["test"] == pytest.approx(served.frame["test"], abs=1e-5)
    assert on_site.scene["file"]["columns"] == served.scene["file"]["columns"]


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("target=2", "to predict 'weight'"),
        ("missing=-1", "as it was read"),
        ("use=0", "'name' was not published"),
        ("test=0.33", "steps of 0.05"),
        ("data=file-0123456789", "not published with this site"),
    ],
)
def test_what_a_site_cannot_do_is_explained(drive, published, address, words):
    assert words in drive(address=address, library=published).notes[0]


def test_the_sites_python_needs_nothing_but_numpy(python, patients, tmp_path):
    site.write_site(tmp_path, patients)
    with zipfile.ZipFile(tmp_path / "netling.zip") as archive:
        archive.extractall(tmp_path / "python")
        assert not any(text in archive.read("table.pickle") for text in (b"Secret", b"teacher"))
    script = """
        import json, sys
        sys.path.insert(0, sys.argv[1])
        others = "numba polars narwhals matplotlib PIL safetensors onnx rich threadpoolctl starlette typer scipy"
        sys.modules.update(dict.fromkeys(others.split()))
        from netling.playground.hosts import worker
        assert worker.__file__.startswith(sys.argv[1])
        answer = worker.start(sys.argv[1])
        for address in ("data=blobs&optimizer=lm&skip=yes&activation=z*z", "data=file&rate=0.01&features=sines"):
            commands = [{"do": "open", "address": address}, {"do": "step"}, {"do": "select", "row": 1}]
            for command in commands + [{"do": "download", "kind": kind} for kind in json.loads(sys.argv[2])]:
                reply = answer(json.dumps(command))
                assert b'"error"' not in reply and b"left out" not in reply, reply
    """
    kinds = json.loads((tmp_path / site.MANIFEST).read_text())["catalog"]["downloads"]
    python(script, tmp_path / "python", json.dumps(kinds))


def test_the_command_says_that_the_table_is_published(netling, flowers, tmp_path):
    (file := tmp_path / "flowers.csv").write_bytes(flowers)
    folder = tmp_path / "new" / "site"
    done = netling("play", file, "--site", folder)
    assert done.returncode == 0
    said = " ".join(done.stderr.split())
    assert "is published with it" in said
    assert """the rows of 'kind', 'a<b & "c" größe', 'mass' and 'soil'.""" in said
    assert json.loads((folder / site.MANIFEST).read_text())["pyodide"] == site.CDN

    (folder / "CNAME").write_text("kept")
    assert "published" not in netling("play", "--site", folder).stderr
    assert (folder / "CNAME").read_text() == "kept"
    with zipfile.ZipFile(folder / "netling.zip") as archive:
        assert "table.pickle" not in archive.namelist()


def test_a_table_inside_the_sites_folder_is_refused(netling, flowers, tmp_path):
    (file := tmp_path / "flowers.csv").write_bytes(flowers)
    done = netling("play", file, "--site", tmp_path)
    assert done.returncode == 1
    assert "the whole file would be published" in " ".join(done.stderr.split())
    assert list(tmp_path.iterdir()) == [file]


def test_writing_again_touches_only_what_the_earlier_site_wrote(small_runtime, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    folder = tmp_path / "site"
    (folder / "runtime").mkdir(parents=True)
    (folder / "_config.yml").write_text("mine")
    (folder / "runtime" / "notes.txt").write_text("mine")
    site.write_site(folder)
    light = contents()
    assert not (folder / ".nojekyll").exists()  # which would switch off the rest of a site on GitHub Pages

    site.write_site(folder, runtime=small_runtime)
    manifest = json.loads((folder / site.MANIFEST).read_text())
    manifest["files"] += ["../node_modules/pyodide/pyodide.mjs", "runtime/gone.whl"]
    (folder / site.MANIFEST).write_text(json.dumps(manifest))
    site.write_site(folder)
    assert contents() == light

    (folder / "runtime" / "pyodide.mjs").write_text("mine")
    with pytest.raises(nl.NetlingError, match=r"pyodide\.mjs would be overwritten"):
        site.write_site(folder, runtime=small_runtime)
    assert contents() == light | {folder / "runtime" / "pyodide.mjs": b"mine"}


def test_another_sites_files_are_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(nl.NetlingError, match=r"index\.html would be overwritten"):
        site.write_site(tmp_path)
    with pytest.raises(nl.NetlingError, match="Cannot make the folder"):
        site.write_site(tmp_path / "index.html")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("index.html", "mine")]


def test_a_runtime_that_lacks_something_is_refused_before_anything_is_written(small_runtime, tmp_path):
    def refusal():
        with pytest.raises(nl.NetlingError) as raised:
            site.write_site(tmp_path / "site", runtime=small_runtime)
        assert not (tmp_path / "site").exists()
        return str(raised.value)

    package = small_runtime / "node_modules" / "pyodide"
    (small_runtime / WHEEL).rename(small_runtime / "numpy-2.6.0-cp314-cp314-manylinux_2_28_x86_64.whl")
    assert "--python-version 3.14 --platform pyemscripten_2026_0_wasm32" in refusal()
    for name, content in [("pyodide-lock.json", "{}"), ("python_stdlib.zip", "PK"), ("pyodide.asm.wasm", "")]:
        (package / name).write_text(content)
        assert f"{name} is damaged" in refusal()
    (package / "pyodide.asm.mjs").unlink()
    assert "pyodide.asm.mjs" in refusal()
    (package / "pyodide.mjs").unlink()
    assert "There is no pyodide.mjs" in refusal()
