"""Doses, cohorts, patients and rules as tables and axes show them."""

from collections.abc import Sequence
from datetime import date

from dosefind.core.ladder import Ladder, amounts_of
from dosefind.core.trial import Record, Trial
from dosefind.policies.policy import Policy

_BARS_WITHOUT_A_LIMIT = {
    "start": "starting dose",
    "unplanned": "not a planned dose",
    "too_toxic": "lowest dose too toxic",
    "boundaries": "decision table",
}


def dose_heading(ladder: Ladder) -> str:
    """`Dose (mg)`, or `A (mg) + B (mg)`."""
    return " + ".join(
        (drug.name or "Dose") + (f" ({drug.unit})" if drug.unit else "") for drug in ladder.drugs
    )


def dose_names(ladder: Ladder) -> list[str]:
    """`20`, or `6 + 400`, for each row."""
    return [" + ".join(f"{amount:.10g}" for amount in amounts_of(dose)) for dose in ladder.doses]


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
