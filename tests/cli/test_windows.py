"""What users meet on Windows, brought about on any system."""

import io
import sys
from pathlib import Path

import openpyxl
import pytest

import dosefind
from dosefind.cli.main import VERBS, main

EXAMPLES = Path(__file__).parents[2] / "examples"
CRM = str(EXAMPLES / "bma-crm" / "design.toml")
HISTORY = (EXAMPLES / "history" / "design.toml").read_text("utf-8")
CALIBRATIONS = [f"calibrate {each}" for each in ("skeleton", "prior", "tune", "mixture")]


@pytest.mark.parametrize("verb", [*VERBS, *CALIBRATIONS])
def test_help_can_be_piped_under_cp1252(verb, monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr(sys, "stdout", pipe)
    assert main([*verb.split(), "--help"]) == 0
    assert b"Usage" in pipe.buffer.getvalue()


def test_a_report_left_open_does_not_lose_the_result(tmp_path, monkeypatch, capsys):
    replace = Path.replace

    def unless_open(path, target):
        if target.name == "open.csv":
            raise PermissionError(13, "The process cannot access the file")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", unless_open)
    reports = [word for name in ("open", "free") for word in ("--report", f"{tmp_path}/{name}.csv")]
    assert main(["recommend", CRM, "--outcomes", "1NNN", *reports]) == 2
    printed = capsys.readouterr()
    assert "Escalate" in printed.out
    assert "Close it if another program has it open" in printed.err
    assert [path.name for path in tmp_path.iterdir()] == ["free.csv"]


@pytest.mark.parametrize("path", [r"data\history.csv", r"data\trials.csv", r"C:\Users\x.csv"])
def test_a_backslash_in_double_quotes_is_explained(path, tmp_path):
    (tmp_path / "design.toml").write_text(HISTORY.replace('"history.csv"', f'"{path}"'), "utf-8")
    with pytest.raises(dosefind.InputError, match="forward slashes"):
        dosefind.load_design(tmp_path / "design.toml")


def test_a_backslash_in_single_quotes_parts_folders(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "old.csv").write_bytes((EXAMPLES / "history" / "history.csv").read_bytes())
    (tmp_path / "d.toml").write_text(HISTORY.replace('"history.csv"', r"'data\old.csv'"), "utf-8")
    assert dosefind.load_design(tmp_path / "d.toml").attachments[0][0] == "old.csv"


def test_no_sheet_has_the_name_that_excel_reserves(tmp_path):
    dosefind.recommend(EXAMPLES / "history" / "design.toml").report(tmp_path / "tables.xlsx")
    names = [name.lower() for name in openpyxl.load_workbook(tmp_path / "tables.xlsx").sheetnames]
    assert "history" not in names
    assert any(name.startswith("history") for name in names)
