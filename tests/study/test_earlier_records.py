"""A record still passes its check when only the way of showing a decision has been put right."""

from dosefind import Study
from dosefind.policies.counting import CountingPolicy


def test_a_run_in_that_was_shown_as_barred_by_the_table_still_verifies(tmp_path, monkeypatch):
    design = {"doses": [10, 20], "target": 0.3, "model": {"type": "boin"}, "run_in": {"size": 1}}
    study, explain = Study.start(tmp_path / "trial", design), CountingPolicy.explain

    def as_once_shown(self, *arguments):
        found = explain(self, *arguments)
        found.exclusions[:] = self.excluded(*arguments)
        return found

    with monkeypatch.context() as earlier:
        earlier.setattr(CountingPolicy, "explain", as_once_shown)
        meeting = study.meet("1N 2T")
        assert (meeting.dose, meeting.recommendation.doses[1].eligible) == (20, False)
    assert study.verify().passed
