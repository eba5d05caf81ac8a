"""Designs with [efficacy] in simulation, pathways and the other verbs."""

from math import comb

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

import dosefind
from dosefind.design.differences import differences
from dosefind.design.written_out import written_out
from dosefind.numerics.bivariate import both_events
from tests.efficacy.support import LEVELS, averaged, boin12, column, listing

BOTH = pytest.mark.parametrize("design", [boin12, averaged])
TRUTH = {"dlt": [0.05, 0.1, 0.2, 0.35, 0.5], "response": [0.1, 0.45, 0.5, 0.5, 0.9]}


@BOTH
def test_each_simulated_trial_is_a_live_one(design):
    design = dosefind.load_design(design(stop={"max_patients": 18}))
    result = dosefind.simulate(design, {"A": TRUTH}, trials=200, workers=1)
    rows = result.trials_frame()
    for text, conclusion in zip(rows["outcomes"][:12], rows["conclusion"], strict=False):
        words = text.split()
        for place, word in enumerate(words):
            assert dosefind.recommend(design, " ".join(words[:place]) or None).dose == int(word[0])
        assert dosefind.recommend(design, text).decision.conclusion == conclusion
    (found,), patients = result.scenarios, result.trials_frame(patients=True)
    # The utilities are 44, 63, 62, 56 and 74, and the last dose is an overdose.
    assert found.benefit.best_dose == (2,)
    assert found.correct == found.selected[1]
    assert found.patients_on_futile == pytest.approx(found.patients[0])
    assert found.total_responses == pytest.approx(patients["response"].sum() / 200)
    assert found.stopped_futile == pytest.approx((rows["conclusion"] == "futile").mean())


def test_latent_correlation():
    rng = np.random.default_rng(1)
    first, second, rho = *rng.uniform(0.02, 0.98, (2, 10)), rng.uniform(-0.95, 0.95, 10)
    expected = [
        multivariate_normal([0, 0], [[1, r], [r, 1]]).cdf(norm.ppf([a, b]))
        for a, b, r in zip(first, second, rho, strict=True)
    ]
    assert both_events(first, second, rho) == pytest.approx(expected, abs=2e-5)  # SciPy's error.
    ends = both_events(np.array([0.3, 0.6, 0, 1]), np.full(4, 0.5), np.array([1, -1, 0.5, 0.5]))
    assert ends == pytest.approx([0.3, 0.1, 0, 0.5], abs=1e-6)


def test_outcomes_are_drawn_with_the_correlation_of_the_file(tmp_path):
    path = tmp_path / "scenarios.csv"
    rows = [("dlt", 0.5), ("response", 0.5), ("correlation", -0.5)]
    path.write_text("scenario,outcome,1\n" + "".join(f"A,{name},{value}\n" for name, value in rows))
    design = boin12(doses=[1], stop={"max_patients": 3})
    patients = dosefind.simulate(design, path, trials=4000, workers=1).trials_frame(patients=True)
    # Sheppard's formula: 1/4 + arcsin(ρ) / 2π. The tolerance is four standard errors.
    assert (patients["dlt"] * patients["response"]).mean() == pytest.approx(1 / 6, abs=0.014)
    assert patients["response"].mean() == pytest.approx(0.5, abs=0.019)


def test_generated_scenarios_have_every_shape_and_can_be_saved(tmp_path):
    made = dosefind.scenarios(boin12(), random=60)
    assert {"Plateau from 2", "Peak at 3", "All futile"} <= {each.name for each in made}
    last_steps = {np.sign(each.response[-1] - each.response[-2]) for each in made[-60:]}
    assert last_steps == {-1, 0, 1}
    dosefind.write_scenarios(boin12(), made, tmp_path / "made.csv")
    assert dosefind.simulate(boin12(), tmp_path / "made.csv", trials=1).given == made


def test_pathway_probabilities_under_uniform_priors():
    paths = dosefind.pathways(boin12(), cohorts=1).paths
    assert len(paths) == 20
    for path in paths:
        (y,), (r,), (both,) = path.dlts, path.responses, path.both
        # Each count is uniform on 0 to 3, and given them the overlap is hypergeometric.
        assert path.probability == pytest.approx(
            comb(y, both) * comb(3 - y, r - both) / comb(3, r) / 16
        )


@BOTH
def test_pathways_are_live_decisions_and_predict_the_mean(design):
    design, rows = dosefind.load_design(design()), [(1, "nnn", "ypn"), (2, "nnn", "ynp")]
    result = dosefind.pathways(design, listing(*rows), cohorts=1)
    today = result.today.doses[int(result.today.dose) - 1]
    for path in result.paths:
        (y,), (r,), (both,) = path.dlts, path.responses, path.both
        responses = ("y" * both).ljust(y, "n") + ("y" * (r - both)).ljust(3 - y, "n")
        then = listing(*rows, (today.dose, ("y" * y).ljust(3, "n"), responses))
        assert dosefind.recommend(design, then).advice == path.advice
    expected = sum(path.probability * path.responses[0] for path in result.paths)
    assert expected == pytest.approx(3 * today.response_mean, abs=1e-4)


def test_sensitivity_varies_the_responses_and_their_prior():
    result = dosefind.sensitivity(averaged(), "1NEN 2EEN")
    found = {variant.name: variant.advice for variant in result.variants}
    assert found["One response fewer at 2"] == dosefind.recommend(averaged(), "1NEN 2ENN").advice
    assert found["One response more at 1"] == dosefind.recommend(averaged(), "1EEN 2EEN").advice
    assert "Response: prior sd doubled" in found
    assert not result.skipped


@BOTH
def test_a_design_is_stored_with_every_default(design):
    loaded = dosefind.load_design(design())
    stored = written_out(loaded)
    assert stored.to_dict()["efficacy"]["utility"]["both"] == 60
    assert len(stored.to_dict()["efficacy"].get("model", [])) == len(loaded.response_models)
    before, after = (dosefind.recommend(each, "1NEN 2EBN") for each in (loaded, stored))
    assert column(after, "utility") == pytest.approx(column(before, "utility"), abs=1e-9)
    assert differences(loaded, loaded.changed(efficacy={"at_least": 0.3}))


def test_follow_up_weights_bear_on_toxicity_alone():
    rows = [
        row | {"followup": 28 if row["dlt"] == "no" else 14} for row in listing((1, "nnp", "ynp"))
    ]
    design = dosefind.load_design(averaged(followup={"window": 28}))
    result = dosefind.recommend(design, rows)
    assert column(result, "mean") == column(
        dosefind.recommend(design.changed(efficacy=None), rows), "mean"
    )
    assert column(result, "response_mean") == column(
        dosefind.recommend(averaged(), "1EN"), "response_mean"
    )


def test_a_design_without_efficacy_says_nothing_of_responses():
    design = averaged()
    del design["efficacy"]
    result = dosefind.recommend(design, "1NEN")
    assert "response" not in str(result.to_dict()["doses"]) + str(list(result.to_frame()))


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (boin12(model={"type": "boin"}, efficacy={}), "efficacy: BOIN decides from DLTs alone"),
        (boin12(efficacy={"model": {"type": "emax"}}), "BOIN12 fits no response curve"),
        (boin12(followup={"window": 28}), "followup"),
        (boin12(model=averaged()["model"], select={"rule": "utility"}), r"Add an \[efficacy\]"),
        (averaged(efficacy={"at_least": 25}), "efficacy.at_least: .* write 0.25"),
        (averaged(efficacy={"utility": {"both": 100, "response": 60}}), "would reward a DLT"),
        (averaged(efficacy={"model": {"type": "blrm"}}), 'efficacy.model.type: .*"plateaus"'),
        (
            averaged(efficacy={"model": {"type": "crm", "skeleton": [0.1], "sd": 1}}),
            "1 values for 5",
        ),
        (boin12(cohort_size=51), "cohort_size: 51 passes the limit"),
        (averaged(efficacy=True), "efficacy"),
        (averaged(run_in={"size": 1, "until_moderate": 1}), "responses and moderate events"),
        (averaged(select={"final": "next"}), "could select a futile dose"),
    ],
)
def test_what_cannot_be_done_is_refused(design, message):
    with pytest.raises(dosefind.InputError, match=message):
        dosefind.load_design(design)


def test_scenarios_and_listings_need_responses():
    with pytest.raises(dosefind.InputError, match="no response row"):
        dosefind.simulate(boin12(), [TRUTH["dlt"]])
    with pytest.raises(dosefind.InputError, match="uses responses"):
        dosefind.recommend(boin12(), [{"dose": LEVELS[0], "dlt": "no"}])


def test_exploring_changes_the_next_dose_and_not_the_selection():
    data, bonus = "1NNN 2EEN 2EEN 3ENN 2EEN", {"explore": 30}
    greedy, exploring = (dosefind.recommend(averaged(efficacy=each), data) for each in ({}, bonus))
    utility, patients = np.array([column(greedy, "utility"), column(greedy, "evaluated")])
    allowed = np.array(column(greedy, "eligible"))
    assert greedy.dose == 1 + (utility * allowed).argmax()
    assert exploring.dose == 1 + ((utility + 30 / np.sqrt(patients + 1)) * allowed).argmax()
    assert exploring.dose != greedy.dose
    assert "bonus for exploring" in exploring.decision.reason
    full = averaged(efficacy=bonus, stop={"max_patients": 15})
    assert dosefind.recommend(full, data).dose == greedy.dose


def test_a_response_that_arrives_or_is_corrected_is_among_the_changes():
    def meeting(responses):
        rows = listing((1, "nnn", responses))
        return dosefind.recommend(boin12(), [row | {"patient": n} for n, row in enumerate(rows, 1)])

    frame = dosefind.changes(meeting("pyn"), meeting("ynn")).to_frame()
    assert list(frame["kind"]) == ["updated", "corrected"]
    assert list(frame["now"]) == ["1, no DLT, response", "1, no DLT, no response"]


def test_check_gives_the_prior_that_recommend_starts_from():
    rows, first = dosefind.check(averaged()).to_dict()["doses"], dosefind.recommend(averaged())
    for name in ("response_mean", "p_futile", "p_levelled_off"):
        assert [row[name] for row in rows] == pytest.approx(column(first, name))
    # Of the plateaus' 0.75 a fifth is flat, and of the umbrellas' 0.25 a quarter only falls.
    assert rows[0]["p_levelled_off"] == pytest.approx(0.75 / 5 + 0.25 / 4)


def test_boin12_is_the_counterpart_even_beside_backfill_and_follow_up():
    accrual = {"gap": 7, "response_window": 56}
    design = averaged(backfill={}, followup={"window": 28}, accrual=accrual)
    result = dosefind.protocol(design, {"A": TRUTH}, trials=20, workers=1)
    other = result.comparison.designs[1].design
    assert (other.name, other.target, other.accrual.response_window) == ("BOIN12", 0.35, 56)
    assert not result.comparison.warnings
    assert len(dosefind.counterparts(design, ["boin", "3+3"])) == 2


def test_a_wait_for_responses_has_a_report_and_no_pathways(tmp_path):
    design, rows = boin12(stop={"max_patients": 6}), listing((1, "nnn", "nyn"), (2, "nnn", "ppp"))
    dosefind.recommend(design, rows).report(tmp_path / "meeting.xlsx")
    with pytest.raises(dosefind.InputError, match="waiting for pending responses"):
        dosefind.pathways(design, rows, cohorts=1)


def test_large_cohorts_are_counted_as_small_ones_are(monkeypatch):
    design = boin12(cohort_size=12, stop={"max_patients": 60})
    by_sorting = dosefind.simulate(design, {"A": TRUTH}, trials=100, workers=1).to_dict()
    monkeypatch.setattr("dosefind.simulation.by_cohort.MAX_SPARSENESS", np.inf)
    assert dosefind.simulate(design, {"A": TRUTH}, trials=100, workers=1).to_dict() == by_sorting
