"""The result of a search."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import inf
from typing import Any, NamedTuple

from dosefind.core import lazy
from dosefind.core.errors import ResultWarning
from dosefind.planning.calibration.calibrated import Calibrated
from dosefind.planning.calibration.score import Goal, Score, Standing
from dosefind.planning.calibration.space import Space, Variation
from dosefind.planning.comparison import Comparison

MORE_OVERDOSED, MORE_SELECTED = 0.01, 0.02
"""By default, the most by which a winner may exceed the design as given: in patients overdosed, as
a share of the sample size, and in the probability of selecting an overdose."""


class Candidate(NamedTuple):
    settings: Variation
    score: Score

    def to_dict(self) -> dict[str, Any]:
        return {"settings": self.settings, **_plain(self.score)}


def _plain(score: Score) -> dict[str, Any]:
    return score._asdict() | {"mean": score.mean._asdict(), "worst": score.worst._asdict()}


@dataclass(frozen=True, kw_only=True)
class Aim:
    """What the search is for. `goal` says how every figure is taken over the scenarios."""

    goal: Goal
    max_overdosed: float | None
    max_overdose_selected: float | None
    accuracy: float | None
    given: Mapping[int, Standing]
    """Where no limit is stated: the design as given, at each sample size that was tried."""

    @property
    def has_limits(self) -> bool:
        return self.max_overdosed is not None or self.max_overdose_selected is not None

    def limits(self, candidate: Candidate) -> tuple[float | None, float | None]:
        """On the patients overdosed, and on selecting an overdose."""
        if self.has_limits:
            return self.max_overdosed, self.max_overdose_selected
        size = candidate.score.max_patients
        given = self.given[size]
        return given.overdosed + MORE_OVERDOSED * size, given.overdose_selected + MORE_SELECTED

    def standing(self, candidate: Candidate) -> Standing:
        return candidate.score.by(self.goal)

    def allows(self, candidate: Candidate) -> bool:
        standing = self.standing(candidate)
        figures = standing.overdosed, standing.overdose_selected
        limits = zip(figures, self.limits(candidate), strict=True)
        return all(limit is None or value <= limit for value, limit in limits)

    def reached_by(self, candidate: Candidate) -> bool:
        return self.allows(candidate) and self.standing(candidate).correct >= (self.accuracy or 0)

    def rank(self, candidate: Candidate) -> tuple[float, ...]:
        """Least is best. A tie goes to the safer design, and then to the smaller."""
        standing = self.standing(candidate)
        return -standing.correct, standing.overdosed, candidate.score.max_patients


@dataclass(frozen=True, eq=False, kw_only=True)
class Tuning(Calibrated):
    """The result of `tune`: the best design, and every candidate's score."""

    view = "tuning"

    aim: Aim
    space: Space
    best: Candidate
    candidates: tuple[Candidate, ...]
    """Every design that was scored."""
    searched: Comparison
    """The tuned design and, if it can run, the one given, on the scenarios of the search."""
    held_out: Comparison
    """The same on scenarios that the search never saw."""
    seed: int | None
    """The one that drew those, unless they were given."""
    notes: tuple[ResultWarning, ...]

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return (*self.notes, *self.flags)

    @property
    def sample_size(self) -> int:
        """The tuned design's `max_patients`: with `accuracy`, the smallest that reaches it."""
        return self.best.score.max_patients

    @cached_property
    def front(self) -> tuple[Candidate, ...]:
        """The designs that none beats on both correct selection and patients overdosed, safest
        first. With `accuracy`, of those that have the winner's sample size."""
        aim, front, record = self.aim, [], -inf
        sized = (c for c in self.candidates if c.score.max_patients == self.sample_size)
        rivals = sized if aim.accuracy else self.candidates
        for each in sorted(rivals, key=lambda c: (aim.standing(c).overdosed, aim.rank(c))):
            if aim.standing(each).correct > record:
                front.append(each)
                record = aim.standing(each).correct
        return tuple(front)

    @cached_property
    def by_size(self) -> tuple[Candidate, ...]:
        """At each sample size, the best design within the limits."""
        allowed = filter(self.aim.allows, self.candidates)
        ordered = sorted(allowed, key=lambda c: (c.score.max_patients, self.aim.rank(c)))
        return tuple(next(run) for _, run in groupby(ordered, lambda c: c.score.max_patients))

    def to_dict(self) -> dict[str, Any]:
        def scores(comparison: Comparison) -> dict[str, Any]:
            tuned, *given = (_plain(Score.of(each)) for each in comparison.designs)
            scenarios = [{"name": s.name, "truth": list(s.truth)} for s in comparison.given]
            return {"tuned": tuned, "given": given[0] if given else None, "scenarios": scenarios}

        overdosed, selected = self.aim.limits(self.best)
        return {
            "goal": self.aim.goal,
            "max_overdosed": overdosed,
            "max_overdose_selected": selected,
            "accuracy": self.aim.accuracy,
            "best": self.best.to_dict(),
            "sample_size": self.sample_size,
            "design": self.design.to_dict(),
            "searched": scores(self.searched),
            "held_out": scores(self.held_out) | {"seed": self.seed},
            "front": [candidate.to_dict() for candidate in self.front],
            "by_size": [candidate.to_dict() for candidate in self.by_size],
            "candidates": [candidate.to_dict() for candidate in self.candidates],
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each design that was scored."""
        return lazy.DataFrame(
            each.settings
            | each.score.mean._asdict()
            | {f"worst_{name}": value for name, value in each.score.worst._asdict().items()}
            | {"allowed": self.aim.allows(each), "front": each in self.front}
            for each in self.candidates
        )
