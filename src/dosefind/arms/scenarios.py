"""Scenarios made from a design with arms, and their file."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from io import StringIO
from typing import Any

import numpy as np
from scipy.special import expit, logit

from dosefind.core.ladder import amounts_of, dose_of, plain
from dosefind.design.arms import ArmsDesign
from dosefind.design.design import Design
from dosefind.files.arm_scenarios import ArmsScenario
from dosefind.files.scenarios import Scenario
from dosefind.planning import generated

ODDS_RATIO = 2.5
"""Between an arm that differs and the others."""


def scenarios(design: ArmsDesign, *, random: int = 0, seed: int = 1) -> tuple[ArmsScenario, ...]:
    """The usual curves, alike in all arms on the common scale; then each later arm apart."""
    common = _on_common_scale(design)
    curves = generated.scenarios(common, random=random, seed=seed)
    rows = [
        [
            common.ladder.rows[common.ladder.snap(dose_of(amounts))]
            for amounts in arm.amounts.tolist()
        ]
        for arm in design.stack.arms
    ]

    def scenario(name: str, curve: Scenario, apart: int = -1, odds: float = 1) -> ArmsScenario:
        arms = {}
        for index, (arm, own) in enumerate(zip(design.stack.names, rows, strict=True)):
            truth = np.take(curve.truth, own)
            moderate = None if curve.moderate is None else np.take(curve.moderate, own)
            if index == apart:
                truth = expit(logit(truth) + np.log(odds)).round(generated.DIGITS + 1)
            rest = None if moderate is None else tuple(np.minimum(moderate, 1 - truth).tolist())
            response = curve.response and tuple(np.take(curve.response, own).tolist())
            arms[arm] = replace(
                curve, name=name, truth=tuple(truth.tolist()), moderate=rest, response=response
            )
        return ArmsScenario.of(name, arms)

    with_mtd = [curve for curve in curves if curve.name.startswith("MTD at")]
    middle, usual = with_mtd[len(with_mtd) // 2], len(curves) - random
    apart = [
        scenario(f"{name} {how} toxic", middle, index, odds)
        for index, name in enumerate(design.stack.names[1:], 1)
        for how, odds in (("more", ODDS_RATIO), ("less", 1 / ODDS_RATIO))
    ]
    alike = [scenario(curve.name, curve) for curve in curves]
    return (*alike[:usual], *apart, *alike[usual:])


def _on_common_scale(design: ArmsDesign) -> Design:
    """A single trial that has every amount of every arm."""
    amounts = [sorted({float(f"{a:.10g}") for a in each}) for each in design.stack.amounts.T]
    drugs = design.stack.drugs
    settings: dict[str, Any] = {"target": design.target, "interval": [*design.interval]}
    settings["model"] = {"type": "beta", "a": 1, "b": 1}
    if len(drugs) == 1:
        settings |= {"doses": amounts[0], "unit": drugs[0].unit}
    else:
        pairs = zip(drugs, amounts, strict=True)
        settings["drug"] = [{"name": d.name, "doses": a if any(a) else [0, 1]} for d, a in pairs]
        settings["start"] = plain(dose_of(design.stack.amounts[0].tolist()))
    if any(arm.design.uses_grades for arm in design.arms):
        settings["run_in"] = {"size": 1, "until_moderate": 1}
    if design.arms[0].design.uses_responses:
        settings["backfill"] = {"needs_response": True}
    return Design(settings, source=design.source)


def scenarios_csv(design: ArmsDesign, given: Sequence[ArmsScenario]) -> str:
    """A row for each arm of each scenario, blank at the doses that the arm lacks."""
    text, doses = StringIO(), sorted(set(design.stack.doses), key=amounts_of)
    writer = csv.writer(text, lineterminator="\n")
    several = any(own.further for scenario in given for own in scenario.arms.values())
    headers = (" + ".join(f"{amount:.12g}" for amount in amounts_of(dose)) for dose in doses)
    writer.writerow(["scenario", "arm", *["outcome"] * several, *headers])
    for scenario in given:
        for arm in design.arms:
            own, names = scenario.arms[arm.name], map(generated.as_text, (scenario.name, arm.name))
            lead = [*names]
            for outcome, rates in {"dlt": own.truth, **own.further}.items():
                by_dose = dict(zip(arm.design.doses, rates, strict=True))
                writer.writerow([*lead, *[outcome] * several, *map(by_dose.get, doses)])
    return text.getvalue()
