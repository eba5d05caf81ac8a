"""Doses, cohorts, patients and rules as tables and axes show them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from dosefind.core.ladder import Dose, Ladder, amounts_of
from dosefind.core.trial import Record, Trial
from dosefind.policies.policy import Policy

_BARS_WITHOUT_A_LIMIT = {
    "start": "starting dose",
    "unplanned": "not a planned dose",
    "too_toxic": "lowest dose too toxic",
    "boundaries": "decision table",
}


def dose_heading(ladder: Ladder) -> str:
    """`Dose (mg)`, `A (mg) + B (mg)`, or `A alone (mg)` for a monotherapy arm."""
    alone = " alone" if len(ladder.given) == 1 < len(ladder.drugs) else ""
    return " + ".join(
        (drug.name or "Dose") + alone + (f" ({drug.unit})" if drug.unit else "")
        for drug in ladder.given
    )


def dose_name(ladder: Ladder, dose: Dose) -> str:
    """Under `dose_heading`: `20`, `6 + 400`, or `A 6 alone` beside combinations."""
    amounts = [a for d, a in zip(ladder.drugs, amounts_of(dose), strict=True) if d in ladder.given]
    if all(amounts):
        return " + ".join(f"{amount:.10g}" for amount in amounts)
    return Ladder(tuple(replace(drug, unit="") for drug in ladder.drugs)).label(dose)


def dose_names(ladder: Ladder) -> list[str]:
    return [dose_name(ladder, dose) for dose in ladder.doses]


def dose_cells(ladder: Ladder) -> Sequence[float | str]:
    """The same for a table: with one drug, numbers that a spreadsheet can use."""
    return ladder.amounts[:, 0].tolist() if len(ladder.drugs) == 1 else dose_names(ladder)


def cohort_name(label: str) -> str:
    """`cohort 4`, whether the listing calls it `4` or `Cohort 4`."""
    return label if label.lower().startswith("cohort") else f"cohort {label}"


def cohort_ahead(trial: Trial, step: int) -> str:
    """The cohort so many steps on: `cohort 2`, or `cohort +2` in a trial that is under way."""
    return f"cohort {'+' if trial.records else ''}{step}"


def in_order(trial: Trial) -> list[Record]:
    """By cohort, then by the first dose, then by id, with P9 before P10."""
    return sorted(
        trial.records, key=lambda r: (r.cohort or 0, r.start or date.min, len(r.patient), r.patient)
    )


def rule_title(policy: Policy, key: str) -> str:
    """What a committee calls the rule that bars a dose: `Largest step up` for `max_step_up`."""
    titles = {limit.key: limit.title for limit in policy.limits} | _BARS_WITHOUT_A_LIMIT
    return sentence(titles.get(key, key.replace("_", " ")))


def sentence(clause: str) -> str:
    """The clause with a capital first letter. The rest keeps its case, as units must."""
    return clause[:1].upper() + clause[1:]


def also_moderate(moderates: int | None) -> str:
    """What follows a count of DLTs, if there were moderate events too."""
    return f", {moderates} moderate" if moderates else ""
