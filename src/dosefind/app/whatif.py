"""One more cohort, with outcomes that are only supposed."""

from dataclasses import replace
from typing import Any, NamedTuple

import dosefind
from dosefind.analysis.recommendation import Recommendation
from dosefind.app.arms import in_arm, results_by_arm
from dosefind.app.request import Supposed
from dosefind.core.errors import InputError
from dosefind.core.ladder import Dose
from dosefind.core.trial import Trial
from dosefind.core.wording import count, listed


class Option(NamedTuple):
    arm: str
    today: Recommendation
    dose: Dose

    @property
    def label(self) -> str:
        return in_arm(self.today.ladder.label(self.dose), self.arm)


def options(result: Recommendation) -> list[Option]:
    """Each dose of each arm that is still escalating."""
    return [
        Option(arm, today, dose)
        for arm, today in results_by_arm(result).items()
        if today.action != "stop" and not today.trial.is_expanding
        for dose in today.design.doses
    ]


def offered(result: Recommendation) -> dict[str, Any]:
    """What the page needs for its controls."""
    found = options(result)
    likely = (
        o.dose == (o.today.dose or o.today.trial.current or o.today.design.start) for o in found
    )
    return {
        "doses": [{"label": each.label, "size": each.today.cohort_size} for each in found],
        "first": next((place for place, is_likely in enumerate(likely) if is_likely), 0),
        "moderates": any(each.today.design.uses_grades for each in found),
        "responses": any(each.today.design.uses_responses for each in found),
    }


def suppose(result: Any, supposed: Supposed) -> tuple[Recommendation, str]:
    """The advice after that cohort, and the cohort in words."""
    if supposed.dose >= len(found := options(result)):
        raise InputError("That cohort does not fit the design. Choose it again.")
    arm, today, dose = option = found[supposed.dose]
    design, size = today.design, today.cohort_size
    if max(supposed.dlts + supposed.moderates, supposed.responses) > size:
        raise InputError(f"That is more than the cohort's {count(size, 'patient')}. Choose fewer.")
    trial = today.trial.with_cohort(dose, size, supposed.dlts, supposed.moderates)
    words = [f"{supposed.dlts} of {count(size, 'more patient')} at {option.label} had a DLT"]
    if design.uses_grades:
        words.append(f"{supposed.moderates} a moderate event")
    if design.uses_responses:
        trial = _with_responses(trial, supposed.responses)
        words.append(f"{supposed.responses} a response")
        if supposed.dlts and 0 < supposed.responses < size:
            words[-1] += " (those without a DLT first)"
    whole = result.trial.with_arm(arm, trial) if arm else trial
    return dosefind.recommend(result.design, whole), f"if {listed(words)}"


def _with_responses(trial: Trial, responses: int) -> Trial:
    """The last cohort as single patients, of whom those who had the least harm respond."""
    *before, cohort = trial.records
    patients = (
        cohort._replace(
            evaluated=1,
            dlts=int(place < cohort.dlts),
            moderates=int(0 <= place - cohort.dlts < cohort.moderates),
            response="yes" if cohort.evaluated - place <= responses else "no",
        )
        for place in range(cohort.evaluated)
    )
    return replace(trial, records=(*before, *patients))
