"""The first page: what was read, the advice and its reason, and any warnings."""

import re
from collections.abc import Iterator, Sequence

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.errors import ResultWarning
from dosefind.core.trial import Trial
from dosefind.core.wording import count, percent, setting
from dosefind.report.document import Block, Callout, Paragraph, warning_boxes
from dosefind.report.labels import cohort_name, sentence
from dosefind.report.sections import responses

MAX_NAMED = 12


def accounting(result: Recommendation) -> Paragraph:
    """Where every patient went."""
    trial = result.trial
    totals, reading = trial.accounting, trial.reading
    source = reading.source + (f", as of {reading.as_of}" if reading.as_of else "")
    later = ""
    if reading.later:
        later = f" The date leaves out {count(reading.later, 'row')} with a later first dose."
    if not totals.treated:
        return Paragraph("No patients yet" + (f" in {source}." if reading.sha256 else ".") + later)
    parts = [f"{totals.evaluated:,} evaluated ({count(totals.dlts, 'DLT')})"]
    for number, state, names in (
        (totals.pending, "pending", totals.pending_patients),
        (totals.not_evaluable, "not evaluable", totals.not_evaluable_patients),
    ):
        parts.append(f"{number:,} {state}" + (f" ({_some(names)})" if names else ""))
    if totals.off_study:
        parts.append(f"{totals.off_study:,} off study ({_some(totals.off_study_patients)})")
    text = f"{totals.treated:,} treated = {' + '.join(parts)}."
    if result.design.uses_grades:
        events = int(result.observed.state.moderate_events[0])
        text += f" {events or 'None'} had a moderate event (grade 2 or more, and no DLT)."
    if trial.is_expanding:
        text += f" In the expansion: {sum(r.treated for r in trial.records if r.expansion):,}."
    elif trial.current is not None:
        cohort = f", {cohort_name(trial.current_cohort)}" if trial.current_cohort else ""
        text += f" Now at {result.ladder.label(trial.current)}{cohort}."
    return Paragraph(text + responses.accounting(result) + later, lead=f"{source}:")


def _some(names: Sequence[str]) -> str:
    more = len(names) - MAX_NAMED
    return ", ".join(names[:MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _read_as(header: str, role: str) -> str:
    """The header, with what it was taken for unless it says so itself."""
    words = role.replace("_", " ").replace("dlt", "DLT")
    same = re.findall("[a-z]+", header.lower()) == words.lower().split()
    same |= words == f"dose {header}".replace("_", " ")
    return header if same else f"{header} as {words}"


def reading_notes(trial: Trial) -> list[Paragraph]:
    """How the listing was read, or nothing where there are no patients."""
    columns = [_read_as(header, role) for role, header in trial.reading.columns.items()]
    sentences = [f"Columns read: {', '.join(columns)}."] if columns else []
    sentences += trial.reading.notes
    return [Paragraph(" ".join(sentences), quiet=True)] if trial.records and sentences else []


def advice(result: Recommendation, warnings: Sequence[ResultWarning]) -> Iterator[Block]:
    decision = result.decision
    title = sentence(result.advice.in_words(result.ladder))
    # The reason opens with the advice, which the title has just given.
    move = title.partition(", then expand")[0]
    reason = decision.reason.removeprefix(f"{move}: ").replace(f"{move}, the", "This is the", 1)
    lines = [sentence(reason)]
    if decision.action == "wait":
        title = "Wait for the pending outcomes"
    elif decision.conclusion == "too-toxic":
        title = "Stop the trial: no dose is selected"
    elif decision.conclusion == "futile":
        title = "Stop the trial for futility: no dose is selected"
    elif decision.dose is not None:
        label = result.ladder.label(decision.dose)
        if decision.conclusion == "mtd":
            title = f"Stop the trial: the MTD is {label}"
        elif decision.conclusion == "best-dose":
            title = f"Stop the trial: the best dose is {label}"
        elif decision.conclusion:
            title = (
                f"Stop the trial at {label}: the MTD was {decision.conclusion.replace('-', ' ')}"
            )
        title = title.replace("the trial", "the escalation") if result.review else title
        lines.append(_at_dose(result, result.ladder.rows[decision.dose]))
    no_dose = decision.action == "stop" and decision.dose is None
    yield Callout(title, lines, "stop" if no_dose else "advice")
    yield from warning_boxes(warnings)


def estimate_at(result: Recommendation, index: int) -> str:
    row, label = result.doses[index], result.ladder.labels[index]
    interval = f"{setting(result.level)} interval {percent(row.lower)} to {percent(row.upper)}"
    seen = f"{row.dlts:,} of {count(row.evaluated, 'evaluated patient')} had a DLT"
    if not result.design.fits_curve:
        text = f"At {label}, " + (
            f"{seen} ({interval})" if row.evaluated else "no outcome is known"
        )
    else:
        # An arm with no patients of its own has no prior left, since it learns from the others.
        kind = "posterior mean" if result.trial.records else "expected"
        text = f"At {label} the {kind} DLT rate is {percent(row.mean)} ({interval})"
        text += f"; {seen} there" if row.evaluated else ""
    return text


def _at_dose(result: Recommendation, index: int) -> str:
    text = estimate_at(result, index)
    text += f".{responses.at_dose(result, index)}"
    if result.action == "stop":
        return text
    text += f" The next cohort has {count(result.cohort_size, 'patient')}."
    if (most := result.highest_amount) and most not in result.design.doses:
        text += f" Between the planned doses, the rules allow up to {result.ladder.label(most)}."
    return text
