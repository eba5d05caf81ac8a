"""One class and one line of registration make a model that the verbs can use."""

import sys
from typing import Literal

import numpy as np
import pytest

import dosefind
from dosefind.core.settings import Listed, Positive
from dosefind.design.registry import MODELS
from dosefind.models.fit import FiniteFit
from dosefind.models.likelihood import log_likelihood, logs_of
from dosefind.models.model import Model, Statement


class Emax(Model):
    type: Literal["emax"] = "emax"
    ed50: Listed[Positive]

    def curve(self, ladder, parameter):
        return ladder.amounts / (ladder.amounts + parameter)

    def fit(self, ladder, counts, effort=0):
        curves = self.curve(ladder, np.array(self.ed50))
        return FiniteFit(curves, log_likelihood(counts, *logs_of(curves)) - np.log(len(self.ed50)))

    def statement(self, ladder):
        return Statement("Emax model", "p(d) = d / (d + ED50)", "ED50 is one of those listed.")


ED50 = [20, 60, 180]
SETTINGS = {"doses": [5, 10, 20], "target": 0.25, "stop": {"max_patients": 9}}
EMAX = SETTINGS | {"model": {"type": "emax", "ed50": ED50}}
CURVES = [[dose / (dose + ed50) for dose in SETTINGS["doses"]] for ed50 in ED50]
LISTED = SETTINGS | {"model": {"type": "curves", "curves": CURVES}}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(sys.modules, "emax", sys.modules[__name__])
    monkeypatch.setitem(MODELS, "emax", "emax:Emax")


def test_it_behaves_as_the_same_curves_listed():
    ours, theirs = (dosefind.simulate(design).scenarios for design in (EMAX, LISTED))
    for one, other in zip(ours, theirs, strict=True):
        assert one.selected == pytest.approx(other.selected, abs=1e-12)
    ours, theirs = (dosefind.pathways(design, cohorts=3).paths for design in (EMAX, LISTED))
    assert [path.advice for path in ours] == [path.advice for path in theirs]


def test_its_statement_reaches_the_reports(tmp_path):
    for result in (dosefind.recommend(EMAX, "1NNN 2NTN"), dosefind.protocol(EMAX)):
        result.report(tmp_path / "report.html")
        assert "ED50 is one of those listed" in (tmp_path / "report.html").read_text("utf-8")
