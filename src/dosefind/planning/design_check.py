"""A design's own decisions on made-up outcomes, searched for those that a committee would refuse.

Every outcome of the first cohorts is followed. After that the search keeps the paths with the
fewest DLTs, because those are where a design is keenest to escalate.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Ladder, plain
from dosefind.core.wording import count, listed
from dosefind.design.design import Design
from dosefind.engine.advice import Advice
from dosefind.engine.batch import Engine
from dosefind.rules.cohorts import moderate_events
from dosefind.rules.max_fold import MaxFold

MAX_COHORTS = 40
"""After so many, only the path without a DLT goes on."""
MAX_DLTS = 6
"""In one cohort."""
PATIENCE = 6
"""With no DLT in the trial, a dose should be left after so many patients and two cohorts."""


class Step(NamedTuple):
    """One cohort, and the advice after it."""

    row: int
    patients: int
    dlts: int
    advice: Advice
    moderates: int = 0

    def to_dict(self, ladder: Ladder) -> dict[str, Any]:
        cohort = {"dose": plain(ladder.doses[self.row]), "patients": self.patients}
        cohort |= {"moderates": self.moderates} if self.moderates else {}
        return cohort | {"dlts": self.dlts, "advice": self.advice.to_dict()}


Path = tuple[Step, ...]


def outcome_string(path: Path) -> str:
    """`1NNN 2NNT`, as `recommend` reads it."""
    return " ".join(
        f"{s.row + 1}{'N' * (s.patients - s.dlts - s.moderates)}{'M' * s.moderates}{'T' * s.dlts}"
        for s in path
    )


@dataclass(frozen=True)
class Flag(ResultWarning):
    outcomes: str
    """An outcome string that shows it."""
    finding: str
    """The message without its advice to the design's author."""

    @classmethod
    def of(cls, code: str, finding: str, remedy: str, path: Path) -> "Flag":
        return cls(code, f"{finding} {remedy}", outcome_string(path), finding)


@dataclass(frozen=True)
class DesignCheck:
    first_cohort: tuple[Step, ...]
    """With 0, 1, 2... DLTs."""
    without_dlts: Path
    flags: tuple[Flag, ...]
    paths: int
    """How many decisions were looked at."""


def rehearse(design: Design, paths: list[Path] | None = None) -> DesignCheck:
    """An arm brings its `paths`, since they turn on the other arms."""
    paths = paths or list(_paths(design))
    first = tuple(path[0] for path in paths if len(path) == 1 and not path[0].moderates)
    clean = max((p for p in paths if not any(step.dlts or step.moderates for step in p)), key=len)
    hasty = next((p for p in paths if p[-1].dlts and p[-1].advice.action == "escalate"), None)
    flags = (
        _stops_early(design, first[1]),
        _escalates(design, hasty) if hasty else None,
        _stalls(design, clean),
        *_traps(design),
    )
    return DesignCheck(first, clean, tuple(filter(None, flags)), len(paths))


def _paths(design: Design) -> Iterator[Path]:
    """Shortest first, and among those the ones with the fewest DLTs."""
    engine, plan, ladder = Engine(design), design.plan, design.ladder
    search = Engine(design, rough=True) if design.cost.monte_carlo else engine
    states = plan.beginning()
    rows = engine.decide(states).dose
    paths: list[Path] = [()]
    kept = design.cost.paths_checked
    for cohort in range(max(MAX_COHORTS, 3 * len(ladder))):
        most = MAX_DLTS if cohort < MAX_COHORTS else 0
        parent, outcomes = plan.branches(states, plan.next_size(states, rows))
        events = outcomes[1:].sum(axis=0)
        order = np.argsort(states.tallies[1:].sum(axis=(0, 1))[parent] + events, kind="stable")
        order = order[events[order] <= most]
        if design.efficacy:  # Without responses a design is keenest to escalate.
            order = order[outcomes[2, order] == 0]
        parent, outcomes = parent[order], outcomes[:, order]
        rows, sizes, dlts = rows[parent], outcomes[0], outcomes[1]
        states = states.after(parent, rows, outcomes, plan.target)
        decisions = search.decide(states) if cohort else engine.decide(states)
        if cohort and search is not engine:
            # A path that may be shown is decided as a meeting would; the rest as in a simulation.
            rises = ~decisions.stops & ~ladder.at_most[decisions.dose, rows]
            shown = np.flatnonzero(~states.tallies[1:].any(axis=(0, 1)) | (rises & (dlts > 0)))
            if len(shown):
                decisions.put(shown, engine.decide(states.take(shown)))
        cohorts = enumerate(np.array([rows, sizes, dlts, events[order] - dlts]).T.tolist())
        paths = [
            (*paths[parent[i]], Step(row, size, y, Advice.of(ladder, row, decisions, i), m))
            for i, (row, size, y, m) in cohorts
        ]
        yield from paths
        going = (~decisions.stops).nonzero()[0][: kept if most else 1]
        if not len(going):
            return
        states, rows, paths = states.take(going), decisions.dose[going], [paths[i] for i in going]


def _stops_early(design: Design, step: Step) -> Flag | None:
    full = step.patients == design.stop.max_patients
    if step.advice.action != "stop" or (full and step.advice.dose is not None):
        return None
    ending, remedy = "with no dose", "lower the prior at the first dose or loosen the safety rules"
    if step.advice.dose is not None:
        ending = f"and selects {design.ladder.label(step.advice.dose)}"
        remedy = "ask more of stop.enough"
    return Flag.of(
        "stops-on-one-dlt",
        f"One DLT in the first {count(step.patients, 'patient')} ends the trial {ending}.",
        f"If that is not meant, {remedy}.",
        (step,),
    )


def _escalates(design: Design, path: Path) -> Flag:
    ladder, last = design.ladder, path[-1]
    earlier = listed(f"{s.dlts}/{s.patients} at {ladder.labels[s.row]}" for s in path[:-1])
    return Flag.of(
        "escalates-after-dlt",
        f"The design can {last.advice.in_words(ladder)} straight after {count(last.dlts, 'DLT')} "
        f"in a cohort of {last.patients} at {ladder.labels[last.row]}"
        + (f", following {earlier}." if earlier else ", the first cohort."),
        "Make sure that the committee would follow that.",
        path,
    )


def _stalls(design: Design, path: Path) -> Flag | None:
    ladder = design.ladder
    below_top = ladder.at_most.sum(axis=1) > 1
    patience = max(PATIENCE, design.limits.min_complete or 0)
    for length, step in enumerate(path, 1):
        if design.efficacy and not below_top[step.row]:
            return None  # From here on, the lack of responses decides.
        there = [s.patients for s in path[:length] if s.row == step.row]
        held = step.advice.action in ("stay", "de-escalate") or step.advice.dose is None
        if held and below_top[step.row] and len(there) > 1 and sum(there) >= patience:
            return Flag.of(
                "stalls",
                f"With no DLT in the trial and {count(sum(there), 'patient')} at "
                f"{ladder.labels[step.row]}, the advice is to {step.advice.in_words(ladder)}.",
                "If that is not meant, revise the prior, add a dose, or loosen the limits.",
                path[:length],
            )
    last, patients = path[-1], sum(step.patients for step in path)
    if last.advice.action != "stop" or not all(below_top[step.row] for step in path):
        return None
    ending = (
        f"With no DLT at all, the trial ends after {count(patients, 'patient')} at "
        f"{ladder.labels[last.row]}, and {ladder.labels[-1]} is never tried."
    )
    if patients == design.stop.max_patients:
        remedy = "Allow more patients, start higher, or use smaller cohorts at first (run_in)."
        return Flag.of("top-dose-unreached", ending, remedy, path)
    remedy = "Widen the prior, or ask more of the stopping rules."
    return Flag.of("stalls", ending, remedy, path)


def _traps(design: Design) -> Iterator[Flag]:
    labels = design.ladder.labels
    for limit in design.policy.limits:
        for trap in limit.traps() if isinstance(limit, MaxFold) else ():
            dlts, moderates = trap.events
            seen = [count(dlts, "DLT")] if dlts else []
            seen += [moderate_events(moderates)] if moderates else []
            when = f"Once the trial has had {listed(seen)}, it" if seen else "It"
            finding = (
                f"{when} can never go from {labels[trap.lower]} to {labels[trap.higher]} unless "
                f"that dose has been given before: max_fold allows at most {trap.highest_amount}."
            )
            remedy = "Add a dose between them, or raise the fold."
            cohorts = ["NNT"] * dlts + ["NNM"] * moderates + ["NNN"] * max(2 * dlts, 1)
            outcomes = " ".join(f"{trap.lower + 1}{cohort}" for cohort in cohorts[:MAX_COHORTS])
            yield Flag("fold-trap", f"{finding} {remedy}", outcomes, finding)
