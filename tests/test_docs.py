"""The examples in the manual run as they stand, page by page, in a folder that has only examples/."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, netling, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for program, *words in filter(None, (shlex.split(line.rstrip("\\"), True) for line in code.splitlines())):
            serves_or_is_a_pattern = words[:1] == ["play"] or "MODEL" in words
            if program == "netling" and not serves_or_is_a_pattern and ("--check" not in words or shutil.which("cc")):
                done = netling(*words)
                assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("examples/*.md"))], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]+)', page.read_text("utf-8")):
        assert (page.parent / link).exists(), link
