"""Backfill, titration and expansion with arms. All patients are invented."""

from functools import partial

import pytest

import dosefind
from dosefind.design.differences import differences
from dosefind.design.written_out import written_out
from tests.arms.designs import ALONE, BLRM, CRM, column, two_arms

EXPANSION = {"patients": 6, "toxicity": {"acceptable": 0.2, "false_stop": 0.1}}
LATER = {"backfill": {"cap": 6}, "expansion": EXPANSION}
LOOSE = BLRM | {"shift": {"BID": {"mean": 0, "sd": 3}}}
OUTCOMES = {"N": "no", "T": "yes", "P": "pending"}
ENDED = "QD 10 NNN, QD 20 NNN, QD 40 NNT, QD 40 NNT"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("dosefind.report.document.Plot.image", lambda self, kind: b"<svg></svg>")


@pytest.fixture
def listing(tmp_path):
    """From cohorts such as `QD 10 NNT`, with `backfill` or `expansion` after them."""

    def write(text):
        lines = ["patient,arm,cohort,dose,dlt,part,backfill"]
        for number, cohort in enumerate(text.split(", "), 1):
            arm, dose, outcomes, *kind = cohort.split()
            part = "expansion" if kind == ["expansion"] else "escalation"
            backfill = "yes" if kind == ["backfill"] else "no"
            for each in outcomes:
                lines.append(
                    f"P{len(lines)},{arm},{number},{dose},{OUTCOMES[each]},{part},{backfill}"
                )
        (path := tmp_path / "patients.csv").write_text("\n".join(lines))
        return path

    return write


def test_each_arm_has_its_own_randomisation_list(listing):
    design, ended = two_arms(BLRM, **LATER, stop={"max_patients": 12}), listing(ENDED)
    made = dosefind.randomise(design, ended, seed=1)
    opened = [each.dose for each in dosefind.recommend(design, ended).arms["QD"].expansion]
    assert (made.arm, [*made.doses], len(made.allocations)) == ("QD", opened, 12)
    assert "Randomisation list for QD" in str(made)
    qd, bid = (dosefind.randomise(design, doses=[10, 20], seed=1, arm=a) for a in ("QD", "BID"))
    assert qd.allocations != bid.allocations
    with pytest.raises(dosefind.InputError, match="two expansion doses must be open"):
        dosefind.randomise(design, ended, seed=1, arm="BID")
    with pytest.raises(dosefind.InputError, match="QD or BID"):
        dosefind.randomise(design, doses=[10, 20], seed=1)


def standings(arm):
    return [(each.dose, each.action, each.cause) for each in arm.expansion]


@pytest.mark.parametrize("model", [BLRM, CRM])
@pytest.mark.parametrize(
    "cohorts",
    [
        "QD 10 NNN, QD 20 NNN, QD 10 NP backfill",
        ENDED,
        f"{ENDED}, QD 20 NNP expansion, QD 40 NTP expansion",
        f"{ENDED}, QD 20 NNN expansion, QD 40 NTNT expansion",
        f"{ENDED}, QD 20 NNN expansion, QD 40 TTTT expansion",
        f"{ENDED}, QD 20 NNNNNN expansion, QD 40 NNNNNT expansion",
    ],
)
def test_a_lone_arm_is_a_single_trial(listing, model, cohorts):
    design, data = ALONE | LATER | {"model": model}, listing(cohorts)
    alone = dosefind.recommend(design | {"columns": {"ignore": ["arm"]}}, data)
    arm = dosefind.recommend(design | {"arm": [{"name": "QD"}]}, data).arms["QD"]
    in_its_words = alone.decision.reason.replace("the trial", "the arm")
    assert arm.decision == alone.decision._replace(reason=in_its_words)
    assert column(arm, "p_over") == pytest.approx(column(alone, "p_over"), abs=1e-6)


def test_backfill_moves_neither_the_dose_nor_the_sample_size(listing):
    data = listing("QD 10 NNN, BID 10 NNN, QD 20 NNN, BID 20 NNN, QD 40 NNN, QD 20 NNN backfill")
    qd, bid = (a.decision for a in dosefind.recommend(two_arms(**LATER), data).arms.values())
    assert (qd.action, qd.current, qd.backfill, qd.backfill_places) == ("escalate", 40, (10,), (3,))
    assert (bid.current, bid.backfill, bid.backfill_places) == (20, (10,), (3,))


def test_no_backfill_where_another_arm_bars_the_dose(listing):
    data = listing("BID 10 NNN, BID 20 NNN, BID 40 NNN, QD 10 NNN, QD 20 TTT")
    free = dosefind.recommend(two_arms(LOOSE, **LATER), data).arms["BID"]
    assert free.decision.backfill == (10, 20)
    for link in ("behind", "as_intense_as"):
        bid = dosefind.recommend(two_arms(LOOSE, bid={link: "QD"}, **LATER), data).arms["BID"]
        assert 20 not in bid.decision.backfill
        assert "QD" in bid.backfill[1].closed_by
    shut = listing("BID 10 NNN, BID 20 NNN, QD 10 N")
    bid = dosefind.recommend(two_arms(bid={"behind": "QD"}, **LATER), shut).arms["BID"]
    assert (bid.action, bid.decision.backfill) == ("wait", ())


def test_expansion_patients_inform_the_other_arm(listing):
    cohorts = f"{ENDED}, BID 10 NNN, QD 20 NNT"
    found = dosefind.recommend(two_arms(**LATER), listing(f"{cohorts} expansion"))
    pooled = dosefind.recommend(two_arms(**LATER), listing(cohorts))
    for name in found.arms:
        assert column(found.arms[name], "mean") == pytest.approx(column(pooled.arms[name], "mean"))
    assert found.arms["QD"].escalation.trial.accounting.treated == 12


def test_an_expansion_is_paused_by_another_arm(listing):
    bid = "BID 10 NNN, BID 20 NNN, BID 40 NNN, BID 40 NNN"
    later = "BID 20 NNN expansion, BID 40 NNN expansion"
    data = listing(f"{bid}, QD 10 NNN, QD 20 NNN, QD 40 TTT, {later}")
    free = dosefind.recommend(two_arms(LOOSE, **LATER), data).arms["BID"]
    assert [each.action for each in free.expansion] == ["continue"] * 2
    for link in ("behind", "as_intense_as"):
        bid = dosefind.recommend(two_arms(LOOSE, bid={link: "QD"}, **LATER), data).arms["BID"]
        assert {each.dose: each.action for each in bid.expansion}[40] == "pause"
        assert bid.advice.expansion == (20,)


def test_a_crossed_boundary_bars_the_dose_in_another_arm(listing):
    # The model alone would allow 20: it has 3 DLTs in 12 in QD, and none in BID.
    qd = "QD 10 NNN, QD 20 NNN, QD 20 NNN, QD 20 NNN, QD 20 TTT expansion"
    data, design = listing(f"{qd}, BID 10 NNN"), two_arms(LOOSE, **LATER)
    assert dosefind.recommend(design, data).arms["BID"].dose == 20
    found = dosefind.recommend(two_arms(LOOSE, bid={"as_intense_as": "QD"}, **LATER), data)
    assert (20, "pause", "boundary") in standings(found.arms["QD"])
    assert found.arms["BID"].dose == 10
    assert "boundary" in found.arms["BID"].explanation.exclusions[1][0].reason


def test_an_arm_overrides_the_expansion():
    design = dosefind.load_design(two_arms(bid={"expansion": {"resumed": [20]}}, **LATER))
    for each in (design, written_out(design)):
        assert [arm.design.expansion.resumed for arm in each.arms] == [(), (20,)]
    assert "BID.expansion.resumed" in [
        each.key for each in differences(dosefind.load_design(two_arms(**LATER)), design)
    ]
    with pytest.raises(dosefind.InputError, match="every arm"):
        dosefind.load_design(two_arms(expansion={"resumed": [20]}))
    with pytest.raises(dosefind.InputError, match="missing"):
        dosefind.load_design(two_arms(bid={"expansion": {"patients": 5}}))


def test_the_other_verbs(listing, tmp_path):
    design = two_arms(CRM, bid={"behind": "QD"}, **LATER)
    data = listing(f"{ENDED}, BID 10 NNP, QD 20 NN expansion, QD 40 TTT expansion")
    found = dosefind.recommend(design, data)
    assert {way["arms"][0]["action"] for way in found.to_dict()["possibilities"]} == {"not-listed"}
    evidence = dosefind.evidence(design, data)
    assert evidence.arms["QD"].doses[-1].barred
    assert dosefind.verify(design, data).passed
    others = dosefind.sensitivity(design, data), dosefind.check(design)
    for result in (found, *found.arms.values(), evidence, *others):
        for kind in ("html", "xlsx"):
            result.report(tmp_path / f"report.{kind}")
    for verb in (dosefind.replay, partial(dosefind.pathways, cohorts=1)):
        with pytest.raises(dosefind.InputError, match="in its expansion"):
            verb(design, data)


def test_a_first_in_human_study(listing, tmp_path):
    first = ALONE | LATER | {"model": BLRM, "run_in": 1, "columns": {"ignore": ["arm"]}}
    study, seen = dosefind.Study.start(tmp_path / "study", first), []

    def meet(*cohorts):
        seen.extend(cohorts)
        meeting = study.meet(listing(", ".join(seen)))
        assert "not-as-decided" not in [warning.code for warning in meeting.warnings]
        return meeting.recommendation

    assert meet("QD 10 N").decision[:2] == ("escalate", 20)
    study.decide(20)
    assert meet("QD 20 N").decision.backfill == (10,)
    second = two_arms(bid={"behind": {"arm": "QD", "patients": 1}}, run_in=1, **LATER)
    amendment = study.amend(second, "Add twice daily.")
    assert "not-simulated" in [warning.code for warning in amendment.warnings]
    assert [(a.dose, a.cohort_size) for a in meet().arms.values()] == [(40, 1), (10, 1)]
    study.decide({"QD": 40, "BID": 10})
    qd, bid = meet("QD 40 T", "BID 10 N", "QD 10 NN backfill", "QD 20 NN backfill").arms.values()
    assert (qd.decision.current, bid.cohort_size) == (40, 1)  # Only QD has left its titration.
    while qd.action != "stop":
        study.decide({"QD": qd.dose, "BID": "pause"}, reason="BID awaits its supply.")
        qd, bid = meet(f"QD {qd.dose:g} {'N' * qd.cohort_size}").arms.values()
    assert qd.trial.accounting.treated == 12 + 4
    low, high = qd.advice.expansion
    assert (low, high) == (qd.dose / 2, qd.dose)
    with pytest.raises(dosefind.InputError, match="no decision for QD"):
        study.decide({"BID": bid.dose})
    assert not study.decide({"QD": [low, high], "BID": bid.dose}).meetings[-1]["departure"]
    made = dosefind.randomise(study.design, arm="QD", doses=[low, high], seed=1)
    assert sorted(each.dose for each in made.allocations) == [low] * 6 + [high] * 6
    later = [f"QD {dose:g} NNN expansion" for dose in (low, high)]
    assert meet(*later, f"BID {bid.dose:g} N").arms["QD"].action == "expand"
    log = study.decide([f"QD={low}", f"QD={high}", "BID=close"], reason="No supply.")
    assert [arm["action"] for arm in log.meetings[-1]["decision"]["arms"]] == ["expand", "close"]
    assert meet(*later).arms["QD"].advice.conclusion == "expansion-complete"
    assert study.decide({"QD": low}, close=True).closed
    report = study.report(tmp_path / "report.html").to_dict()
    assert [arm["conclusion"] for arm in report["arms"]] == ["not-reached", "closed-early"]
    assert qd.advice.conclusion == "not-reached"  # The escalation's, which the report must keep.
    assert (
        "QD. The maximum tolerated dose (MTD) was not reached"
        in (tmp_path / "report.html").read_text()
    )
    assert study.verify().passed
    study.report(tmp_path / "report.xlsx")
