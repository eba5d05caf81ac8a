"""The table of evidence, against SciPy, adaptive integration and counts made by hand."""

import json
from math import exp, log, sqrt

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import expit

import dosefind
from dosefind import InputError, evidence
from dosefind.cli.main import main
from dosefind.numerics.proportions import exceeds
from tests.expansion.support import EXAMPLE, MODELS, design, listing

DESIGN, PATIENTS = EXAMPLE / "design.toml", EXAMPLE / "patients.csv"
PLAIN = {key: value for key, value in design().items() if key != "expansion"}


@pytest.fixture(scope="module")
def example():
    return evidence(DESIGN, PATIENTS)


def test_the_example_against_pandas_and_scipy(example):
    frame, meeting = pd.read_csv(PATIENTS), dosefind.recommend(DESIGN, PATIENTS)
    for row, (dose, own) in zip(example.doses, frame.groupby("dose"), strict=True):
        done, assessed = own[own.dlt != "pending"], own[own.response != "pending"]
        expected = {
            "dlt": done.dlt == "yes",
            "response": assessed.response == "PR",
            "grade_3": done.grade >= 3,
            "reduced": done.reduced == "yes",
            "discontinued": done.discontinued == "yes",
        }
        for name, events in expected.items():
            found = getattr(row, name)
            assert (found.events, found.unknown) == (events.sum(), len(own) - len(events))
            interval = stats.binomtest(int(events.sum()), len(events)).proportion_ci()
            assert (found.lower, found.upper) == pytest.approx(interval, abs=1e-9)
        auc, values = row.measures["AUC"], own.AUC.dropna()
        assert auc.geometric_mean == pytest.approx(stats.gmean(values))
        assert auc.cv == pytest.approx(sqrt(exp(log(stats.gstd(values)) ** 2) - 1))
        assert row.p_over == pytest.approx(
            meeting.doses[meeting.ladder.rows[dose]].p_over, abs=1e-8
        )
    assert [row.dose for row in example.doses if row.barred] == [120]


@pytest.mark.parametrize("seed", range(15))
def test_the_difference_of_two_rates_against_adaptive_integration(seed):
    random = np.random.default_rng(seed)
    sizes = random.choice([1, 3, 20, 400], 2)
    first, second = ((1 + y, 1 + n - y) for n in sizes for y in [random.integers(n + 1)])
    margin = random.choice([0, 0.05, 0.2])
    expected = integrate.quad(
        lambda y: stats.beta.pdf(y, *second) * stats.beta.sf(y + margin, *first),
        0,
        1 - margin,
        points=[
            p
            for p in (second[0] / sum(second), first[0] / sum(first) - margin)
            if 0 < p < 1 - margin
        ],
        epsabs=1e-11,
    )[0]
    assert exceeds(first, second, margin) == pytest.approx(expected, abs=1e-8)


def test_the_margin_favours_the_lower_dose():
    rows = [
        {"dose": 10, "dlt": "no", "response": "SD"},
        {"dose": 20, "dlt": "no", "response": "CR"},
    ]
    # The two posterior densities are 2(1 − x) and 2y.
    for margin in (0, 0.3):
        worse = integrate.dblquad(
            lambda y, x: 4 * (1 - x) * y, 0, 1 - margin, lambda x, m=margin: x + m, 1
        )
        (pair,) = evidence(PLAIN, rows, margin=margin).comparisons
        assert (pair.lower, pair.higher, pair.in_expansion) == (10, 20, None)
        assert pair.probability == pytest.approx(1 - worse[0], abs=1e-9)


@pytest.mark.parametrize("responders", ["00101101", "00001111"])
def test_the_exposure_curve_against_adaptive_integration(responders):
    exposures = [12, 20, 31, 40, 77, 90, 160, 300]
    rows = [
        {"patient": n, "dose": 10, "dlt": "no", "response": response, "Cmax": value}
        for n, (value, response) in enumerate(zip(exposures, responders, strict=True))
    ]
    result = evidence(PLAIN | {"columns": {"exposure": "Cmax"}}, rows)
    (found,) = result.relations
    assert "No curve of DLT against Cmax" in result.not_shown[-1]
    x, signs = (
        np.log2(exposures / stats.gmean(exposures)),
        np.array([2 * int(r) - 1 for r in responders]),
    )

    def marginal(b):
        def density(a):
            return expit(signs * (a + b * x)).prod() * exp(-(a * a + b * b) / 12.5)

        return integrate.quad(density, -20, 20)[0]

    def below(b):
        return integrate.quad(marginal, -20, b, epsabs=1e-9)[0]

    limits = [0, *np.log([found.lower, found.odds_ratio, found.upper])]
    expected = [1 - found.p_rises, 0.025, 0.5, 0.975]
    # Interpolating linearly between nodes a sixteenth of an sd apart errs by 1e-4 or so.
    assert np.array([*map(below, limits)]) / below(25) == pytest.approx(expected, abs=3e-4)
    assert [group.outcome.known for group in found.groups] == [3, 2, 3]


def table(**columns):
    size = len(next(iter(columns.values())))
    return {"patient": [*range(size)], "dose": [10] * size, "dlt": ["no"] * size} | columns


def test_what_is_unknown_is_never_a_no():
    data = table(
        dlt=["no", "no", "pending", "pending", "NE"],
        response=["PR", "", "pending", "SD", "NE"],
        grade=[1, "", 1, 3, 2],
        **{"Dose reduction (Y/N)": ["N", "", "N", "Y", "N"]},
    )
    (row,) = evidence(PLAIN, data).doses
    counts = [(p.events, p.known, p.unknown) for p in (row.response, row.grade_3, row.reduced)]
    assert counts == [(1, 2, 3), (1, 3, 2), (1, 3, 2)]
    assert row.discontinued is None


def test_measures_as_people_write_them():
    settings = PLAIN | {"columns": {"exposure": ["auc"], "biomarkers": ["ctDNA change"]}}
    data = table(
        AUC=["10 ng/mL", " 1000", "BLQ", "<0.5", "0", "", "ND"],
        **{"ctDNA change": [-50, "−30", 10, "", "", "", ""]},
    )
    auc, change = evidence(settings, data).doses[0].measures.values()
    assert (auc.patients, auc.below_limit, auc.missing) == (2, 3, 2)
    assert auc.geometric_mean == pytest.approx(100)
    assert (change.median, change.geometric_mean, change.cv) == (-30, None, None)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"AUC": ["high", 2]}, '"high" is not an exposure'),
        ({"AUC": [-1, 2]}, "not negative"),
        ({"AUC": ["#REF!", 2]}, "#REF!"),
        ({"AUC": ["1 ng/mL", "2 ug/mL"]}, "never converted"),
        ({"Cmax": [1, 2]}, 'names the column "AUC"'),
        ({"AUC": [1, 2], "response": ["MR", "PR"]}, '"MR" is not a response'),
        ({"AUC": [1, 2], "reduced": ["twice", "no"]}, "neither yes nor no"),
    ],
)
def test_a_cell_that_is_not_understood_is_a_question(columns, message):
    with pytest.raises(InputError, match=message):
        evidence(PLAIN | {"columns": {"exposure": "AUC"}}, table(**columns))


def test_parts_are_read_with_or_without_the_table_and_a_pause_is_shown():
    rows = listing({20: "NNN", 40: "TTT"})
    for settings, paused in ((PLAIN, False), (design(), True)):
        row = evidence(settings, rows).doses[2]
        assert [(p.dlt.events, p.dlt.known) for p in row.parts.values()] == [(0, 6), (3, 3)]
        assert row.p_over == pytest.approx(stats.beta.sf(0.35, 4, 7))
        assert ("paused" in (row.barred or "")) == paused


@pytest.mark.parametrize(
    "folder", sorted(EXAMPLE.parent.glob("*/patients.csv")), ids=lambda p: p.parent.name
)
def test_every_example(folder):
    result = evidence(folder.with_name("design.toml"), folder)
    assert "doses" in json.dumps(result.to_dict(), allow_nan=False)
    assert "phase ii" not in repr(result).lower()


def test_the_command_and_its_report(capsys, tmp_path, example):
    report = tmp_path / "evidence.csv"
    assert main(["evidence", str(DESIGN), str(PATIENTS), "--json", "--report", str(report)]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads(json.dumps(example.to_dict()))
    assert list(pd.read_csv(report).response_events) == [r.response.events for r in example.doses]
    assert example.plots == ("by-dose", "exposure AUC")
    assert main(["evidence", str(DESIGN), str(PATIENTS), "--margin", "10"]) == 2


def test_each_arm_has_its_own_evidence_under_the_shared_model():
    model = MODELS["blrm"] | {"shift": {"BID": {"mean": 0, "sd": 1}}}
    arms = {"arm": [{"name": "QD"}, {"name": "BID"}], "columns": {"exposure": "AUC"}}
    settings = PLAIN | arms | {"model": model}
    data = table(
        arm=["QD", "BID"] * 3, dlt=["no", "yes"] * 3, response=["PR", "SD"] * 3, AUC=[10, 40] * 3
    )
    result, meeting = evidence(settings, data), dosefind.recommend(settings, data)
    for name, responses, auc in (("QD", 3, 10), ("BID", 0, 40)):
        (row,) = result.arms[name].doses
        assert (row.response.events, row.measures["AUC"].median) == (responses, auc)
        assert row.p_over == pytest.approx(meeting.arms[name].doses[0].p_over, abs=1e-6)
    assert result.arms["BID"].doses[0].barred
    assert list(result.to_frame().arm) == ["QD", "BID"]
    assert len(result.plots) == 2
    assert "BID" in repr(evidence(settings, "QD: 1NNN; BID: 1NTN"))
