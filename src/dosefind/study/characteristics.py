"""Operating characteristics before and after an amendment, on the same true curves."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from dosefind.core.errors import InputError, ResultWarning
from dosefind.design.design import Design
from dosefind.files.scenarios import Scenario, Scenarios
from dosefind.planning.simulate import scenarios_or_generated, simulate
from dosefind.planning.simulation import Characteristics
from dosefind.study.entries import Behaviour, Compared

TRIALS = 2_500
"""A probability then has a standard error of at most 0.01."""
_EDGE = 1e-6
"""Keeps the logit of a rate of 0 or 1 finite."""


def before_and_after(
    old: Design, new: Design, scenarios: Scenarios | None, warnings: list[ResultWarning]
) -> tuple[tuple[Compared, ...], int | None]:
    """Whole trials under each design, and how many. `scenarios` are for the new design's doses.

    If the designs cannot be simulated, a warning says why.
    """
    drawn_on = new if scenarios is not None or _only_adds_combinations(old, new) else old
    curves = scenarios_or_generated(drawn_on, scenarios)
    trials = min(TRIALS, old.cost.trials, new.cost.trials)
    try:
        before, now = (
            simulate(design, carried(curves, drawn_on, design), trials=trials).scenarios
            for design in (old, new)
        )
    except InputError as error:
        message = f"The operating characteristics were not compared. {error}"
        warnings.append(ResultWarning("not-simulated", message))
        return (), None
    compared = (
        Compared(
            scenario=curve.name,
            doses=new.doses,
            truth=second.truth,
            before=behaviour(first),
            now=behaviour(second),
        )
        for curve, first, second in zip(curves, before, now, strict=True)
    )
    return tuple(compared), trials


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
