"""The changes since a listing, and data written out in a report. All patients are invented."""

from pathlib import Path

import pandas as pd

import dosefind
from dosefind.report.render.formats import to_bytes

EXAMPLES = Path(__file__).parents[2] / "examples"
BOIN = {"doses": [10, 20, 40], "unit": "mg", "target": 0.3, "model": {"type": "boin"}}


def changed(design, before, now):
    results = (dosefind.recommend(design, data) for data in (before, now))
    return [(each.who, each.now) for each in dosefind.changes(*results).entries]


def test_a_new_backfill_patient_is_marked():
    rows = {"cohort": [1, 1, 1, 2, 2, 2, 2], "dose": [10, 10, 10, 20, 20, 20, 10], "dlt": "no"}
    now = pd.DataFrame(rows | {"backfill": ["no"] * 6 + ["yes"]})
    assert changed(BOIN, now[:6], now) == [("cohort 2 at 10 mg, backfill", "0 DLTs in 1")]
    now["patient"] = [*"ABCDEFG"]
    assert changed(BOIN, now[:6], now) == [("G", "10 mg, no DLT, backfill")]


def test_a_patient_with_a_moderate_event_is_among_the_evaluated():
    design = BOIN | {"run_in": {"size": 1, "until_moderate": 1}}
    assert changed(design, "1N", "1N 2NMT") == [
        ("cohort 2 at 20 mg", "1 DLT in 3, 1 moderate event")
    ]


def test_data_from_no_file_are_written_out_with_their_drugs_and_responses(monkeypatch):
    monkeypatch.setattr("dosefind.report.document.Plot.image", lambda self, kind: b"<svg></svg>")
    monkeypatch.setattr("dosefind.report.sections.further.sensitivity", lambda result: [])

    def written(example, data):
        result = dosefind.recommend(EXAMPLES / example / "design.toml", data)
        return to_bytes(result.document(), ".html").decode().split("How to repeat")[-1]

    page = written("mono-and-combination", "mono: 1NNN 2NNN")
    assert "A 4.5 alone" in page
    assert "4.5 + 0" not in page
    assert ">Response<" in written("boin12", "1ENN")


def test_a_monotherapy_arm_has_no_other_drug_in_its_reasons():
    result = dosefind.recommend(EXAMPLES / "mono-and-combination" / "design.toml", "mono: 1NNN")
    assert "at most 1 level above" in result.arms["mono"].decision.reason


def test_the_reasons_of_an_arm_do_not_speak_of_the_trial():
    outcomes = "mono: 1NNN 2NNN 3NNN 4NTN 3NNN 3NNN"
    result = dosefind.recommend(EXAMPLES / "mono-and-combination" / "design.toml", outcomes)
    assert "the arm is full, with 18 patients" in result.arms["mono"].decision.reason
    design = dosefind.load_design(EXAMPLES / "mono-and-combination" / "design.toml")
    design = design.changed(stop={"enough": {"patients_at_dose": 6}})
    assert "trial" not in dosefind.recommend(design, outcomes).arms["mono"].decision.reason
