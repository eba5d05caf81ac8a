"""The advice on the page's patients. In a study it is what a meeting would now be told."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dosefind
from dosefind.analysis.recommendation import Recommendation
from dosefind.app.listing import PageListing, arguments_of, trial_of
from dosefind.app.request import Request
from dosefind.app.values import as_typed
from dosefind.core.errors import ResultWarning
from dosefind.core.wording import count
from dosefind.design.design import Design
from dosefind.design.differences import differences
from dosefind.report.document import Block, Paragraph, warning_boxes
from dosefind.study.entries import Inputs
from dosefind.study.history import History
from dosefind.study.inputs import inputs_of
from dosefind.study.meeting import next_analysis
from dosefind.study.record import has_record


@dataclass(frozen=True, kw_only=True)
class Today:
    result: Recommendation
    request: Request
    """With the design and the current dose that the result was read with."""
    notes: tuple[Block, ...] = ()
    """What the study's record has to do with it."""


def in_study(request: Request) -> bool:
    return request.folder is not None and has_record(request.folder)


def today(request: Request, listing: PageListing | None = None) -> Today:
    """Outside a study, a `listing` that is already read saves reading it again."""
    if request.folder is None or not in_study(request):
        trial = listing.trial if listing else trial_of(request)
        return Today(result=dosefind.recommend(request.design, trial), request=request)
    history = History.of(request.folder)
    design = _as_stored(request.design, history.design())
    inputs, files = inputs_of(design, **arguments_of(request))
    inputs, result, warnings = next_analysis(history, design, inputs, files)
    current = request.current.strip() or (as_typed(inputs.current) if inputs.current else "")
    return Today(
        result=result,
        request=request.under(result.design, current),
        notes=(*_size(inputs), *warning_boxes([*warnings, *_warnings(history, result)])),
    )


def _as_stored(design: Design, stored: Design) -> Design:
    """The stored one states every default, so none moves with the committee's cohort size."""
    if design.has_arms or differences(stored, design):
        return design
    if design.columns.model_dump() == stored.columns.model_dump():
        return stored
    return stored.changed(columns=design.to_dict().get("columns"))


def _size(inputs: Inputs) -> Iterator[Block]:
    if inputs.cohort_size:
        yield Paragraph(f"{inputs.cohort_size}, as the committee decided.", lead="Cohort size:")


def _warnings(history: History, result: Any) -> Iterator[ResultWarning]:
    if history.closure:
        message = f"The committee closed the trial at meeting {history.closure.meeting}."
        yield ResultWarning("study-closed", message)
    treated = getattr(result.trial, "pooled", result.trial).accounting.treated
    if history.meetings and treated < (last := history.meetings[-1].entry).treated:
        message = (
            f"Meeting {last.number} had {count(last.treated, 'patient')}, and this listing has"
        )
        yield ResultWarning("fewer-patients", f"{message} {treated:,}. Open the latest one.")
