"""The command: what it opens on, what it refuses, and how it ends."""

import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import dosefind
from dosefind.app.server import listen
from dosefind.cli.main import main
from dosefind.files.tables.source import Upload
from tests.app.driver import serving
from tests.app.support import DESIGN, LISTING, workbook


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(DESIGN)
    Path("listing.xlsx").write_bytes(workbook(LISTING))
    Path("faulty.csv").write_text("dose,dlt\n10,UNK\n")
    return {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.toml"], "file not found"),
        (["study.toml", "faulty.csv"], '"UNK" is not an outcome'),
        (["study.toml", "--current", "10"], "Give that file too"),
        (["--port", "70000"], "is not a port"),
    ],
)
def test_bad_input_is_refused_before_it_serves(files, capsys, arguments, message):
    assert main(["serve", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_a_busy_port_is_explained(capsys):
    with listen(0) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1])]) == 2
    assert "is in use" in capsys.readouterr().err


def test_without_the_extra_it_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "starlette", None)
    assert main(["serve"]) == 2
    assert 'pip install ".[app]"' in capsys.readouterr().err


def test_it_opens_on_the_files_given_and_the_page_outlives_a_restart(open_app, files, tmp_path):
    with serving("study.toml", "listing.xlsx", stderr=subprocess.PIPE) as first:
        app = open_app(first.address)
        assert app.headline() == "Stay at 20 mg"
        expect(app.page.locator("#invented")).to_be_hidden()
        first.send_signal(signal.SIGINT)
        assert first.stderr.read() == ""
    assert first.returncode == 0

    expect(app.page.locator("#offline")).to_be_visible()
    app.cell("DLTYN", 7).fill("N")
    expect(app.advice).to_have_attribute("inert", "")
    name, data = app.download("Download the data")
    assert name == "listing (edited).csv"
    assert dosefind.recommend("study.toml", Upload(name, data)).dose == 40
    app.tab("Design")
    app.field("target").fill("0.26")
    assert app.saved_design() == DESIGN + "\n# Still to enter (value): target = 0.26"
    app.tab("Trial")
    with serving(port=urlsplit(first.address).port):
        assert app.headline() == "Escalate to 40 mg"
        expect(app.page.locator("#offline")).to_be_hidden()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files
