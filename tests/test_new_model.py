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
        return Statement(
            title="Emax model",
            formula="p(d) = d / (d + ED50)",
            prior="ED50 is one of those listed.",
        )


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


def test_sensitivity_says_that_it_offers_no_other_priors(tmp_path):
    both = SETTINGS | {"model": [EMAX["model"], LISTED["model"]]}
    for design, priors in [(EMAX, 0), (both, 2)]:
        result = dosefind.sensitivity(design, "1NNN 2NTN")
        assert sum(variant.kind == "prior" for variant in result.variants) == priors
        assert [line.split(":")[0] for line in result.skipped] == ["Other priors for emax"]
    dosefind.recommend(EMAX, "1NNN 2NTN").report(tmp_path / "report.html")
    assert "Other priors for emax" in (tmp_path / "report.html").read_text("utf-8")


def test_sensitivity_tries_the_priors_that_it_offers(monkeypatch):
    monkeypatch.setattr(Emax, "prior_variants", lambda self, target: {"Potent": {"ed50": [20]}})
    result = dosefind.sensitivity(EMAX, "1NNN 2NTN")
    (variant,) = (each for each in result.variants if each.kind == "prior")
    assert (variant.name, result.skipped) == ("Potent", ())
    assert variant.means == pytest.approx([5 / 25, 10 / 30, 20 / 40])
