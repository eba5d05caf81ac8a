"""Every command and snippet in the manual runs, and every link in it leads somewhere.

The `sh` and `python` blocks of a page run in order, in a folder that holds a copy of the examples.
A `toml` block whose first line is a comment naming a file is saved under that name.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from dosefind.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EVERY_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NOT_HERE = re.compile(r"^uv run (pytest|.*dosefind serve).*$", re.MULTILINE)
"""These are this test run itself, and a server that the app's own tests start."""


def run_shell(text):
    text = re.sub("uv run (--no-dev )?", "", NOT_HERE.sub("", text)).replace("\\\n", " ")
    lines = [line for line in text.splitlines() if line.strip()]
    if all(line.startswith("dosefind ") and not re.search(r"[|<>*${]", line) for line in lines):
        # The same as a shell would do, without starting an interpreter for each line.
        for line in lines:
            assert not main(shlex.split(line, comments=True)[1:]), line
        return
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path}
    run = subprocess.run(["bash", "-ec", text], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, f"{text}\n{run.stderr}"


@EVERY_PAGE
def test_the_blocks_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "sh":
            run_shell(text)
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "toml":
            tomllib.loads(text)
            if named := re.match(r"# (\S+\.toml)\n", text):
                Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
                Path(named[1]).write_text(text, encoding="utf-8")


def anchors(page):
    headings = re.findall(
        r"^#+ (.*)$", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE
    )
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@EVERY_PAGE
def test_the_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in readme] == []
