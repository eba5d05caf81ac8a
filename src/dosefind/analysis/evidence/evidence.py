"""The table by dose from which a team chooses doses to carry forward. It chooses none itself."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from numbers import Real

import numpy as np

from dosefind.analysis.evidence.result import DoseEvidence, Evidence, Outcomes
from dosefind.analysis.evidence.summaries import (
    MIN_FITTED,
    DosePair,
    Proportion,
    keeps_response,
    measure,
    proportion,
    relation,
)
from dosefind.analysis.recommend import checked_level, recommend
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, Ladder, amounts_of
from dosefind.core.settings import show
from dosefind.design.design import Design
from dosefind.engine.expansion import barred_doses, safety_policy
from dosefind.engine.live import reach_verdict
from dosefind.engine.observed import observe
from dosefind.files.by_arms import by_arms
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.listings.evidence import Listed, Patient, read_evidence
from dosefind.files.listings.reader import AsOf, Current, Data, Events
from dosefind.models.posterior import Posterior

NO_PATIENTS = "data: there are no patients, and so no evidence. Give those so far."
SEVERE = 3
MAX_MEASURED = 20_000
"""Values of exposure, over all its columns."""


@by_arms("arms.evidence:evidence")
def evidence(
    design: DesignLike,
    data: Data,
    *,
    margin: float = 0.1,
    level: float = 0.95,
    current: Current = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> Evidence:
    """Toxicity, response, tolerability and exposure by dose, for the team to weigh.

    Args:
        design, data, current, as_of, sheet, events: As in `recommend`.
        margin: How far a lower dose's response rate may fall short of a higher one's.
        level: The probability in each interval.

    Example:
        >>> found = dosefind.evidence("examples/expansion/design.toml", "1NNN 2NTN")
        >>> [row.dlt.events for row in found.doses]
        [0, 1]
    """
    design, level, margin = load_design(design), checked_level(level), checked_margin(margin)
    listed = read_evidence(design, data, current=current, as_of=as_of, sheet=sheet, events=events)
    trial = listed.trial
    if not trial.records:
        raise InputError(NO_PATIENTS)
    given = sorted({record.dose for record in trial.records}, key=amounts_of)
    observed = observe(design, replace(trial, current=given[-1]))
    ladder = observed.ladder
    posterior = reach_verdict(safety_policy(design, ladder), observed.state).posterior
    barred = barred_doses(design, observed, [ladder.rows[dose] for dose in given]).reasons
    for each in recommend(design, trial).expansion if design.expansion else ():
        if each.action == "pause" and each.treated:
            barred.setdefault(ladder.rows[each.dose], f"its expansion is paused: {each.reason}")
    return evidence_of(design, listed, ladder, posterior, barred, margin=margin, level=level)


def checked_margin(margin: object) -> float:
    if isinstance(margin, bool) or not isinstance(margin, Real) or not 0 <= float(margin) < 1:
        raise InputError(f"margin: {show(margin)} is out of range. For 10 points, write 0.1.")
    return float(margin)


def evidence_of(
    design: Design,
    listed: Listed,
    ladder: Ladder,
    posterior: Posterior,
    barred: Mapping[int, str],
    *,
    margin: float,
    level: float,
) -> Evidence:
    """`posterior` and `barred` are by row of the ladder."""
    trial, p_over = listed.trial, np.clip(1 - posterior.below(design.interval[1]), 0, 1)
    exposures = [name for name in design.columns.exposure if name in listed.measures]
    if len(exposures) * len(listed.patients) > MAX_MEASURED:
        raise InputError(f"data: the exposures pass the limit of {MAX_MEASURED:,} values.")
    by_dose: dict[Dose, list[Patient]] = {}
    for patient in sorted(listed.patients, key=lambda each: amounts_of(each.record.dose)):
        by_dose.setdefault(patient.record.dose, []).append(patient)
    responds = any(patient.record.response for patient in listed.patients)

    def outcomes(patients: Sequence[Patient]) -> Outcomes:
        return _outcomes(patients, listed, responds, level)

    def at(dose: Dose, patients: list[Patient]) -> DoseEvidence:
        row, later = ladder.rows[dose], [each for each in patients if each.record.expansion]
        parts = {"escalation": [p for p in patients if not p.record.expansion], "expansion": later}
        return DoseEvidence(
            **vars(outcomes(patients)),
            dose=dose,
            mean=float(posterior.mean[row]),
            p_over=float(p_over[row]),
            barred=barred.get(row),
            measures={m: measure([each.measures[m] for each in patients]) for m in listed.measures},
            parts={part: outcomes(some) for part, some in parts.items() if later},
        )

    doses = tuple(at(dose, patients) for dose, patients in by_dose.items())
    fitted = {
        (name, outcome): relation(name, outcome, _pairs(listed, name, outcome), level)
        for name in exposures
        for outcome in (["response", "dlt"] if responds else ["dlt"])
    }
    not_shown = [*_absent(design, listed, responds)]
    not_shown += [
        f"No curve of {'DLT' if outcome == 'dlt' else outcome} against {name}: it needs at least "
        f"{MIN_FITTED} patients, who differ in both."
        for (name, outcome), found in fitted.items()
        if found is None
    ]
    return Evidence(
        design=design,
        trial=trial,
        ladder=ladder,
        level=level,
        margin=margin,
        doses=doses,
        comparisons=tuple(_comparisons(doses, ladder, margin)),
        relations=tuple(filter(None, fitted.values())),
        not_shown=tuple(not_shown),
        warnings=(*trial.warnings, *design.warnings, *_undated(listed)),
    )


def _responded(patient: Patient) -> bool | None:
    return {"yes": True, "no": False}.get(patient.record.response or "")


def _outcomes(
    patients: Sequence[Patient], listed: Listed, responds: bool, level: float
) -> Outcomes:
    treated = sum(patient.record.treated for patient in patients)

    def counted(answer: Callable[[Patient], bool | None]) -> Proportion:
        answers = [(answer(patient), patient.record.treated) for patient in patients]
        known = sum(size for found, size in answers if found is not None)
        return proportion(sum(size for found, size in answers if found), known, treated, level)

    def harm(key: str, answer: Callable[[Patient], bool | None]) -> Proportion | None:
        """While the DLT outcome is pending, a yes counts and a no is only a not yet."""
        if key not in listed.columns:
            return None
        return counted(lambda p: answer(p) or (None if p.record.pending else answer(p)))

    dlts, evaluated = (sum(getattr(p.record, n) for p in patients) for n in ("dlts", "evaluated"))
    return Outcomes(
        treated=treated,
        dlt=proportion(dlts, evaluated, treated, level),
        response=counted(_responded) if responds else None,
        grade_3=harm("grade", lambda p: None if p.grade is None else p.grade >= SEVERE),
        reduced=harm("reduced", lambda p: p.reduced),
        discontinued=harm("discontinued", lambda p: p.discontinued),
    )


def _pairs(listed: Listed, exposure: str, outcome: str) -> Iterator[tuple[float, bool]]:
    for patient in listed.patients:
        value, record = patient.measures[exposure], patient.record
        dlt = bool(record.dlts) if record.evaluated else None
        event = dlt if outcome == "dlt" else _responded(patient)
        if isinstance(value, float) and event is not None:
            yield value, event


def _comparisons(
    doses: Sequence[DoseEvidence], ladder: Ladder, margin: float
) -> Iterator[DosePair]:
    def chance(lower: Outcomes | None, higher: Outcomes | None) -> float | None:
        low, high = lower and lower.response, higher and higher.response
        return (
            keeps_response(low, high, margin) if low and high and low.known and high.known else None
        )

    for lower, higher in combinations(doses, 2):
        ordered = ladder.at_most[ladder.rows[lower.dose], ladder.rows[higher.dose]]
        if ordered and (pooled := chance(lower, higher)) is not None:
            yield DosePair(
                lower=lower.dose,
                higher=higher.dose,
                probability=pooled,
                in_expansion=chance(lower.parts.get("expansion"), higher.parts.get("expansion")),
            )


def _absent(design: Design, listed: Listed, responds: bool) -> Iterator[str]:
    missing = [] if responds else ["response"]
    missing += [key for key in ("grade", "reduced", "discontinued") if key not in listed.columns]
    if missing:
        yield (
            f"No column was read as {', '.join(missing)}. With one row per patient, head a column "
            "so, or name it under [columns]."
        )
    if not listed.measures:
        named = design.columns.exposure or design.columns.biomarkers
        yield (
            "The exposures and biomarkers need a table with one row per patient."
            if named
            else 'No exposure or biomarker is named. Under [columns], write exposure = ["AUC"].'
        )


def _undated(listed: Listed) -> Iterator[ResultWarning]:
    if (day := listed.trial.reading.as_of) and (listed.columns or listed.measures):
        yield ResultWarning(
            "undated",
            "Grades, reductions, discontinuations and measurements have no dates. They are as the "
            f"listing has them, which may be more than was known on {day}.",
        )
