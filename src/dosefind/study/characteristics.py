"""Operating characteristics before and after an amendment, on the same true curves."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, logit

from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.progress import Progress, part_of, silent
from dosefind.core.wording import listed
from dosefind.design.design import Design
from dosefind.files.scenarios import Scenario, Scenarios
from dosefind.planning.simulate import scenarios_or_generated, simulate
from dosefind.planning.simulation import Characteristics, Simulation
from dosefind.study.entries import Behaviour, Compared

TRIALS = 2_500
"""A probability then has a standard error of at most 0.01."""
ARMS_TRIALS, TIMED_ARMS_TRIALS, SAMPLED_ARMS_TRIALS = 1000, 400, 200
"""With arms, whose trials take longer."""
_EDGE = 1e-6
"""Keeps the logit of a rate of 0 or 1 finite."""


def before_and_after(
    old: Design,
    new: Design,
    scenarios: Scenarios | None,
    warnings: list[ResultWarning],
    workers: int | None = None,
    progress: Progress = silent,
    among: Callable[[Sequence[Any]], Sequence[Any]] = list,
) -> tuple[tuple[Compared, ...], int | None]:
    """Whole trials under each design, and how many. `scenarios` are for the new design's doses.

    With arms, each that both versions have is compared. If the designs cannot be simulated, a
    warning says why. `among` picks the scenarios to use.
    """
    was, now = _by_arm(old, new), _by_arm(new, old)
    has_arms = old.has_arms or new.has_arms
    on_new = scenarios is not None or has_arms or _only_adds_combinations(old, new)
    drawn_on, sources = (new, now) if on_new else (old, was)
    curves: Any = among(scenarios_or_generated(drawn_on, scenarios))
    trials = min(map(_trials, (old, new)))

    def simulated(
        design: Design, arms: Mapping[str, Design], done: float
    ) -> Mapping[str, Simulation]:
        half = part_of(progress, done, done + 0.5)
        run = partial(simulate, trials=trials, workers=workers, progress=half)
        if not arms.keys() <= sources.keys():
            raise InputError("The new version lacks an arm of the old.")
        own = {
            name: carried(
                [c.arms[name] for c in curves] if drawn_on.has_arms else curves, sources[name], arm
            )
            for name, arm in arms.items()
        }
        if not design.has_arms:
            return {name: run(design, rates) for name, rates in own.items()}
        given: Any = {c.name: {name: own[name][i] for name in own} for i, c in enumerate(curves)}
        found: Any = run(_escalations(design), given)
        return dict(found.arms)

    try:
        before, after = simulated(old, was, 0), simulated(new, now, 0.5)
    except InputError as error:
        message = f"The operating characteristics were not compared. {error}"
        warnings.append(ResultWarning("not-simulated", message))
        return (), None
    if added := [name for name in now if name not in was]:
        message = f"{listed(added)} is new, so it has no figures to compare. See dosefind simulate."
        warnings.append(ResultWarning("arm-added", message))
    compared = (
        Compared(
            scenario=f"{name}: {second.name}" if has_arms else second.name,
            doses=now[name].doses,
            truth=second.truth,
            before=behaviour(first),
            now=behaviour(second),
        )
        for name in was
        for first, second in zip(before[name].scenarios, after[name].scenarios, strict=True)
    )
    return tuple(compared), trials


def _trials(design: Any) -> int:
    if not design.has_arms:
        return int(min(TRIALS, design.cost.trials))
    if design.cost.monte_carlo:
        return SAMPLED_ARMS_TRIALS
    return TIMED_ARMS_TRIALS if design.is_timed else ARMS_TRIALS


def _escalations(design: Design) -> Design:
    """The arms without their expansions, which take long and are not compared."""
    arms = [{k: v for k, v in arm.items() if k != "expansion"} for arm in design.to_dict()["arm"]]
    return design.changed(arm=arms, expansion=None)


def _by_arm(design: Any, other: Any) -> dict[str, Design]:
    """A design without arms stands for the first arm of the other version, if that has any."""
    if design.has_arms:
        return {arm.name: arm.design for arm in design.arms}
    return {other.arms[0].name if other.has_arms else "": design}


def _only_adds_combinations(old: Design, new: Design) -> bool:
    return len(new.ladder.drugs) > 1 and set(old.doses) < set(new.doses)


def carried(curves: Sequence[Scenario], source: Design, design: Design) -> list[Scenario]:
    """The same curves at another design's doses: straight lines in logit p against log dose."""
    return [
        Scenario(
            name=curve.name,
            truth=(dlt := _at_doses(curve.truth, source, design)),
            moderate=curve.moderate
            and tuple(np.minimum(_at_doses(curve.moderate, source, design), 1 - np.array(dlt))),
            response=curve.response and _at_doses(curve.response, source, design),
            correlation=curve.correlation
            and tuple(
                2 * each - 1
                for each in _at_doses([(r + 1) / 2 for r in curve.correlation], source, design)
            ),
        )
        for curve in curves
    ]


def _at_doses(rates: Sequence[float], source: Design, design: Design) -> tuple[float, ...]:
    rows = source.ladder.rows
    if set(design.doses) <= set(rows):
        return tuple(rates[rows[dose]] for dose in design.doses)
    if len(source.ladder.drugs) > 1 or len(design.ladder.drugs) > 1 or len(rows) < 2:
        raise InputError("No one set of true DLT rates covers the doses of both designs.")
    from scipy.interpolate import make_interp_spline

    logits = logit(np.clip(rates, _EDGE, 1 - _EDGE))
    line = make_interp_spline(np.log(source.ladder.amounts[:, 0]), logits, k=1)
    return tuple(expit(line(np.log(design.ladder.amounts[:, 0]))).round(6).tolist())


def behaviour(found: Characteristics) -> Behaviour:
    return Behaviour(
        correct=float(found.correct),
        selects_overdose=float(found.selected_by_band[2]),
        no_dose=float(found.no_dose),
        patients=float(found.patients.sum()),
        patients_overdosed=float(found.patients_by_band[2]),
    )
