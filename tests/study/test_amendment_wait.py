"""What an amendment simulates, and how it shows its progress."""

from pathlib import Path

import dosefind

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_progress_runs_once_from_start_to_end(study, crm):
    shares = []
    study.amend(crm | {"cohort_size": 2}, preview=True, progress=shares.append, workers=1)
    assert shares == sorted(shares)
    assert 0.5 in shares
    assert shares[-1] == 1


def test_nothing_is_simulated_if_the_escalation_is_as_it_was(study, crm):
    shares, expanded = [], crm | {"expansion": {"patients": 10}}
    made = study.amend(expanded, "Add an expansion.", progress=shares.append)
    assert (shares, made.to_dict()["characteristics"]) == ([], [])
    assert [each.code for each in made.warnings] == ["not-simulated"]
    assert study.amend(expanded | {"cohort_size": 2}, preview=True).to_dict()["characteristics"]


def test_a_sampled_model_gets_five_scenarios(tmp_path, monkeypatch):
    monkeypatch.setattr("dosefind.study.characteristics.TRIALS", 5)
    study = dosefind.Study.start(tmp_path / "trial", EXAMPLES / "history" / "design.toml")
    made = study.amend(study.design.changed(cohort_size=4), preview=True).to_dict()
    assert [each["scenario"] for each in made["characteristics"]] == [
        *(f"MTD at {dose} mg" for dose in (100, 400, 800)),
        "All too toxic",
        "All safe",
    ]
