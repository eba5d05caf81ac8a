"""The expansion of simulated trials, each of which goes on from its own escalation.

Patients enter one at a time, in blocks that hold each dose once in a random order. Each outcome is
known before the next patient, and a dose that is not open just then is passed over.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import count
from typing import Any, Self

import numpy as np

from dosefind.core.arrays import Batched, Bools, Floats, Ints
from dosefind.core.decisions import NO_SUMMARIES
from dosefind.core.progress import Progress, silent
from dosefind.design.design import Design
from dosefind.engine.batch import Engine
from dosefind.engine.expansion import safety_policy
from dosefind.numerics.threads import one_thread
from dosefind.rules.expansion import Standing, any_lower, cleared_by_escalation
from dosefind.simulation.metrics import Endings
from dosefind.simulation.monte_carlo import Piece, pieces, run_trials
from dosefind.simulation.streams import Use, uniforms
from dosefind.simulation.truth import Truth
from dosefind.simulation.workers import WORTH_SHARING, Workers


@dataclass(frozen=True, kw_only=True, eq=False)
class Expanded(Batched):
    """The expansion of each trial."""

    patients: Ints
    """(doses, trials), like the next two."""
    dlts: Ints
    standing: Ints
    dose: Ints
    """(places, trials): of each patient in order of entry, and −1 after the last."""
    dlt: Bools
    response: Bools
    """False unless the design uses responses."""
    tallies: Ints
    """Of both parts together."""
    crossed: Bools
    """(doses, trials): those that crossed their toxicity boundary."""


class Expander:
    """Holds the grids that one design's safety limits need."""

    def __init__(self, design: Design) -> None:
        assert design.expansion
        self.design, self.rule = design, design.expansion
        self._policy = safety_policy(design, design.ladder)
        self._engine = Engine(design, self._policy, rough=True)

    def seconds(self) -> float:
        """Roughly what one trial's expansion costs."""
        patients = self.rule.patients * len(self.rule.doses)
        fitted = self._policy.uses_posterior
        return patients * (self._engine.seconds(patients) if fitted else 1e-7)

    def _safe(self, _: Ints, tallies: Ints, dose: Ints) -> Bools:
        states = replace(self.design.plan.beginning(len(dose)), tallies=tallies, current=dose)
        if not self._policy.uses_posterior:
            return np.asarray(self._policy.decide(states, NO_SUMMARIES).dose == dose)
        states, places = states.distinct()
        return np.asarray(self._engine.decide(states).dose.take(places) == dose)

    def run(self, endings: Endings, rates: Floats, trials: range, seed: int) -> Expanded:
        return expand(
            self.design, self._safe, endings, rates, partial(uniforms, seed, trials=trials)
        )


def expand(
    design: Design,
    is_safe: Callable[[Ints, Ints, Ints], Bools],
    endings: Endings,
    rates: Floats,
    draw: Callable[..., Floats],
) -> Expanded:
    """The expansions that follow `endings`, in one scenario whose `rates` have the doses last.

    `is_safe(trials, tallies, dose)` tells whether the limits allow each of those trials its
    dose, on the outcomes of both parts. `draw` gives the trials' `uniforms`.
    """
    rule, ladder, endpoint = design.expansion, design.ladder, design.endpoint
    assert rule
    rows, arms = np.arange(len(ladder))[:, None], len(rule.doses)
    planned = rule.planned(ladder, endings.dose) & (endings.dose >= 0)
    cleared = cleared_by_escalation(ladder, rows == endings.dose, endings.tallies[0])
    doses = np.sort(np.where(planned, rows, -1), axis=0)[-arms:]
    tallies = endings.tallies.astype(np.int32)
    known, dlts = np.zeros((2, *planned.shape), np.int32)
    crossed, crossed_lower = np.zeros((2, *planned.shape), dtype=bool)
    places = len(doses) * rule.patients
    tolerances = draw(Use.EXPANSION, patients=places)
    given, had_dlt = np.full(tolerances.shape, -1, np.int16), np.zeros(tolerances.shape, bool)
    responded = np.zeros_like(had_dlt)
    entered = np.zeros(len(endings.dose), dtype=int)

    def standing(dose: Ints, who: Ints, doubtful: Standing) -> Ints:
        """The limits are asked only about doses that are otherwise `doubtful` or better."""
        judge = partial(
            rule.standing,
            cleared=cleared[dose, who],
            crossed=crossed[dose, who],
            crossed_lower=crossed_lower[dose, who],
            known=known[dose, who],
            dlts=dlts[dose, who],
        )
        safe = np.ones(len(who), dtype=bool)
        if (asked := judge(safe=safe) >= doubtful).any():
            safe[asked] = is_safe(who[asked], tallies.take(who[asked], axis=-1), dose[asked])
        return judge(safe=safe)

    going = planned.any(axis=0)
    for block in count():
        if not going.any():
            break
        lots = draw(Use.ALLOCATION, patients=len(doses), first=block * len(doses))
        before = entered.copy()
        for offered in np.take_along_axis(doses, lots.argsort(axis=0, kind="stable"), axis=0):
            who = np.flatnonzero(going & (offered >= 0))
            who = who[standing(offered[who], who, Standing.OPEN) == Standing.OPEN]
            dose, place = offered[who], entered[who]
            shown = endpoint.draw(tolerances[place, who], rates.take(dose, axis=-1))
            tallies[:, dose, who] += np.array([np.ones(len(who), bool), *shown])
            known[dose, who] += 1
            dlts[dose, who] += shown[0]
            given[place, who], had_dlt[place, who] = dose, shown[0]
            if design.efficacy:
                responded[place, who] = shown[1]
            entered[who] += 1
            crossed[dose, who] = rule.boundary.crossed(known[dose, who], dlts[dose, who])
            newly = who[crossed[dose, who]]
            crossed_lower[:, newly] = any_lower(ladder, crossed[:, newly])
        going = entered > before
    final = np.full(planned.shape, int(Standing.NOT_PLANNED))
    dose, who = planned.nonzero()
    final[dose, who] = standing(dose, who, Standing.COMPLETE)
    return Expanded(
        patients=known,
        dlts=dlts,
        standing=final,
        dose=given,
        dlt=had_dlt,
        response=responded,
        tallies=tallies,
        crossed=crossed,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class ExpansionMetrics:
    """Probabilities and means over all trials, or their standard errors, in one scenario."""

    opened: Floats
    """(doses,), like the next four: the dose has an expansion patient."""
    paused: Floats
    """It opens, and ends paused."""
    completed: Floats
    patients: Floats
    dlts: Floats
    responses: Floats | None
    """By dose, if the scenario has response rates."""
    starts: float
    any_paused: float
    any_completed: float
    compared: float
    """Two or more doses complete it."""
    overdose_completed: float
    """A dose whose true rate is above the target interval does."""
    patients_overdosed: float
    sample_size: float
    total_sample_size: float
    """With the escalation's patients, like the next."""
    total_dlts: float

    def to_dict(self) -> dict[str, object]:
        return {name: None if v is None else v.tolist() for name, v in vars(self).items()}


def _figures(endings: Endings, found: Expanded, truth: Truth) -> dict[str, Floats]:
    """Each trial's own. Responses are those expected of its patients."""
    opened, completed = found.patients > 0, found.standing == Standing.COMPLETE
    paused, over = opened & ~completed, truth.bands[2]
    figures = {
        "opened": opened,
        "paused": paused,
        "completed": completed,
        "patients": found.patients,
        "dlts": found.dlts,
        "starts": opened.any(axis=0),
        "any_paused": paused.any(axis=0),
        "any_completed": completed.any(axis=0),
        "compared": completed.sum(axis=0) > 1,
        "overdose_completed": (completed & over).any(axis=0),
        "patients_overdosed": (found.patients * over).sum(axis=0),
        "sample_size": found.patients.sum(axis=0),
        "total_sample_size": (found.patients + endings.patients).sum(axis=0),
        "total_dlts": (found.dlts + endings.dlts).sum(axis=0),
    }
    if truth.response is not None:
        figures["responses"] = found.patients * truth.response
    return {name: values.astype(float) for name, values in figures.items()}


def expansion_sums(endings: Endings, found: Expanded, truth: Truth) -> dict[str, Floats]:
    """The sum of each figure over the trials, stacked on the sum of its squares."""
    figures = _figures(endings, found, truth).items()
    return {name: np.array([v.sum(-1), (v * v).sum(-1)]) for name, v in figures}


def _sum_piece(
    engine: Engine,
    expander: Expander,
    truth: Truth,
    seed: int,
    piece: Piece,
    _: int | None,
    progress: Progress,
) -> list[dict[str, Floats]]:
    """For each scenario."""
    truth, sums = truth.take(piece.scenarios), []
    batch = run_trials(engine, truth, piece.trials, seed)
    for scenario in range(truth.scenarios):
        progress(scenario / truth.scenarios)
        one, endings = truth.one(scenario), batch.of_scenario(scenario)
        found = expander.run(
            endings, one.rates_for(engine.design.endpoint)[..., 0], piece.trials, seed
        )
        sums.append(expansion_sums(endings, found, one))
    return sums


@dataclass(frozen=True, kw_only=True, eq=False)
class ExpansionCharacteristics(ExpansionMetrics):
    """How the expansion behaves in one scenario. It is always simulated."""

    trials: int
    standard_errors: ExpansionMetrics

    @classmethod
    def of(cls, parts: Sequence[dict[str, Floats]], trials: int) -> Self:
        """From the `expansion_sums` of all the pieces of one scenario."""
        total: dict[str, Any] = {name: sum(part[name] for part in parts) for name in parts[0]}
        means = {name: values[0] / trials for name, values in total.items()}
        errors = {
            name: np.sqrt(np.maximum(values[1] / trials - means[name] ** 2, 0) / trials)
            for name, values in total.items()
        }
        return cls(
            responses=means.pop("responses", None),
            **means,
            trials=trials,
            standard_errors=ExpansionMetrics(responses=errors.pop("responses", None), **errors),
        )

    def to_dict(self) -> dict[str, object]:
        figures = {field.name: getattr(self, field.name) for field in fields(ExpansionMetrics)}
        errors = {"trials": self.trials, "standard_errors": self.standard_errors.to_dict()}
        return ExpansionMetrics(**figures).to_dict() | errors


@one_thread()
def simulate_expansion(
    engine: Engine,
    truth: Truth,
    trials: int,
    seed: int,
    *,
    workers: int | None = None,
    progress: Progress = silent,
) -> tuple[ExpansionCharacteristics, ...]:
    """For each scenario. The escalations are those that `monte_carlo` runs with this seed."""

    design, expander = engine.design, Expander(engine.design)
    if workers is None and truth.scenarios * trials * expander.seconds() > WORTH_SHARING:
        from joblib import cpu_count

        workers = cpu_count()
    work = pieces(design, truth.scenarios, trials, patients=True)
    sums: list[list[dict[str, Floats]]] = [[] for _ in range(truth.scenarios)]
    with Workers(workers) as pool:
        done = dict(pool.run(partial(_sum_piece, engine, expander, truth, seed), work, progress))
    for place, piece in enumerate(work):
        for parts, part in zip(sums[piece.scenarios], done[place], strict=True):
            parts.append(part)
    return tuple(ExpansionCharacteristics.of(parts, trials) for parts in sums)
