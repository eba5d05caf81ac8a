"""The doses that are open to backfill."""

from collections.abc import Iterator

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.wording import count, listed
from dosefind.report.document import Block, Heading, Paragraph
from dosefind.report.labels import dose_heading, dose_names, sentence
from dosefind.report.table import Cell, Table


def in_brief(result: Recommendation) -> Iterator[Block]:
    """For the first page."""
    rule, ladder = result.design.backfill, result.ladder
    if rule is None or result.action in ("start", "stop"):
        return
    found = [each for each in result.backfill if each.places]
    found = found if rule.order == "lowest" else found[::-1]
    places = [f"{ladder.label(each.dose)} for {count(each.places, 'patient')}" for each in found]
    text = f"open at {listed(places)}" + (", in that order." if len(found) > 1 else ".")
    if not found:
        reasons = [f"at {ladder.label(each.dose)}, {each.closed_by}" for each in result.backfill]
        why = reasons[-1] if reasons else "none is below the current dose"
        text = f"no dose is open ({why})."
    elif rule.total:
        left = int(rule.left(result.observed.state).sum())
        text += f" The trial may backfill {count(left, 'more patient')} in all."
    yield Paragraph(text, lead="Backfill:")


def by_dose(result: Recommendation) -> Iterator[Block]:
    if not result.backfill or result.action == "stop":
        return
    ladder, backfilled = result.ladder, result.observed.state.backfill
    rows: list[list[Cell]] = []
    for each in result.backfill:
        row = ladder.rows[each.dose]
        so_far = 0 if backfilled is None else int(backfilled[row, 0])
        status = sentence(f"closed: {each.closed_by}") if each.closed_by else "Open"
        patients = int(result.observed.state.evaluable[row, 0])
        rows.append([dose_names(ladder)[row], patients, so_far, each.places, status])
    yield Heading("Backfill")
    yield Table(
        [dose_heading(ladder), "Patients", "Backfilled", "Places", "Status"],
        rows,
        name="backfill",
        notes=["The doses below the current one. Only evaluated and pending patients count."],
    )
