"""The designs and patients of these tests are invented."""

import pytest

import dosefind

CRM = {
    "doses": [10, 20, 40, 80],
    "unit": "mg",
    "target": 0.25,
    "model": {"type": "crm", "skeleton": [0.05, 0.12, 0.25, 0.4], "sd": 1},
    "stop": {"max_patients": 12},
}


@pytest.fixture(autouse=True)
def quick_reports(monkeypatch):
    """Plots and the sensitivity analysis take most of a report's time, and have their own tests."""
    monkeypatch.setattr("dosefind.report.document.Plot.image", lambda self, kind: b"<svg></svg>")
    monkeypatch.setattr("dosefind.report.sections.further.sensitivity", lambda result: [])
    monkeypatch.setattr("dosefind.study.characteristics.TRIALS", 100)


@pytest.fixture
def crm():
    return dosefind.load_design(CRM).to_dict()


@pytest.fixture
def study(tmp_path, crm):
    return dosefind.Study.start(tmp_path / "trial", crm)
