"""The dose-escalation section of a clinical study report.

What was advised and decided comes from the record. The replay is a recomputation, and stands apart.
"""

from collections.abc import Iterator
from dataclasses import replace

from dosefind.analysis.expansion import Expanding
from dosefind.analysis.recommendation import Recommendation
from dosefind.analysis.replay import replay
from dosefind.core.errors import InputError
from dosefind.core.wording import count, listed, setting
from dosefind.design.design import Design
from dosefind.report.document import (
    Block,
    Brief,
    Bullets,
    Callout,
    Document,
    Full,
    Heading,
    Paragraph,
    warning_boxes,
)
from dosefind.report.labels import sentence
from dosefind.report.provenance import data_sources, provenance
from dosefind.report.sections import (
    advice,
    borrowing,
    comparator,
    doses,
    expansion,
    figures,
    models,
    record,
    responses,
)
from dosefind.report.sections.combination import heat_maps
from dosefind.report.sections.participants import dlt_listing, flow
from dosefind.report.views.meeting import analysis_settings
from dosefind.report.views.replay import advice_and_doses
from dosefind.study.checking import CAVEAT
from dosefind.study.entries import in_words
from dosefind.study.log import StudyReport


def document(result: StudyReport) -> Document:
    history, final = result._history, result.final
    design, sources = history.design(history.meetings[-1].entry), data_sources(final.trial)
    blocks: list[Block] = [
        Callout(
            _headline(result),
            [*_conclusion(result)],
            "advice" if result.mtd or result.best_dose else "note",
        ),
        Paragraph(_overview(result)),
        *warning_boxes(result.warnings),
        Brief([flow(final), *record.meetings(history.meetings)]),
        Full(lambda: _in_full(result)),
        provenance(
            [design],
            sources,
            seed=figures.SEED if design.fits_curve else None,
            settings=[*analysis_settings(final), record.checksum(history)],
            in_record=True,
        ),
    ]
    title = f"{'Final' if result.closed else 'Interim'} report of the dose escalation"
    return Document(title, blocks, history.design().stated_name, sources)


def _headline(result: StudyReport) -> str:
    if not result.closed:
        return "The trial is still open"
    if result.mtd is not None:
        return f"The maximum tolerated dose (MTD) is {result.final.ladder.label(result.mtd)}"
    if result.best_dose is not None:
        return (
            f"The best dose on responses and DLTs is {result.final.ladder.label(result.best_dose)}"
        )
    if result.final.design.efficacy:
        return "No dose was selected" + (", for futility" if result.conclusion == "futile" else "")
    if result.conclusion == "not-reached":
        return "The maximum tolerated dose (MTD) was not reached"
    return "No maximum tolerated dose (MTD) was established"


def _conclusion(result: StudyReport) -> Iterator[str]:
    final, closure = result.final, result._history.closure
    entry = result._history.meetings[-1].entry
    advised = f"At meeting {entry.number} the design's advice was to {in_words(entry.advice)}."
    if closure is None:
        yield f"The committee has not closed it, so there is no conclusion. {advised}"
        return
    if result.conclusion == "closed-early":
        yield f"The committee closed the trial before a stopping rule had ended it. {advised}"
    else:
        same = final.advice.to_dict() == entry.advice[0].to_dict()
        # The reason opens with the advice.
        why = final.decision.reason.removeprefix(f"{sentence(in_words(entry.advice))}: ")
        yield f"{advised} {sentence(why)}" if same else advised
    if isinstance(final, Expanding) and result.mtd is not None:
        yield "The MTD was selected on the escalation's own participants."
    if closure.reason:
        yield f"The committee's reason for closing: {closure.reason}"
    carried = result.carried_forward
    names = listed(map(final.ladder.label, carried), most=len(carried))
    yield f"The committee carried forward {names or 'no dose'}."
    for dose in dict.fromkeys([result.mtd, result.best_dose, *carried]):
        if dose is not None and dose in final.ladder.rows:
            yield f"{advice.estimate_at(final, final.ladder.rows[dose])}."


def _overview(result: StudyReport) -> str:
    history, final = result._history, result.final
    totals, cut_off = final.trial.accounting, history.meetings[-1].entry.cut_off
    departures = sum(bool(each.decision and each.decision.departure) for each in history.meetings)
    others = [
        f"{number:,} {state}"
        for number, state in (
            (totals.pending, "pending"),
            (totals.off_study, "off study"),
            (totals.not_evaluable, "not evaluable"),
        )
        if number
    ]
    sentences = [
        f"The trial treated {count(totals.treated, 'participant')} at "
        f"{count(sum(row.treated > 0 for row in final.doses), 'dose')}.",
        f"Of the {totals.evaluated:,} evaluated, {totals.dlts:,} had a dose-limiting toxicity "
        "(DLT).",
        f"The rest have no outcome: {listed(others)}." if others else "",
        f"The record holds {count(len(history.meetings), 'meeting')}, "
        f"{_some(len(history.amendments), 'amendment')} of the design and "
        f"{_some(departures, 'departure')} from its advice.",
        "The data are those of the last meeting"
        + (f", with a cut-off of {cut_off}." if cut_off else "."),
    ]
    return " ".join(filter(None, sentences))


def _some(number: int, noun: str) -> str:
    return count(number, noun) if number else f"no {noun}"


def _in_full(result: StudyReport) -> Iterator[Block]:
    history, final = result._history, result.final
    yield from _estimates(final)
    yield Heading("Participants")
    yield flow(final)
    plots = figures.course(final) if final.trial.records else ()
    yield from (plot for plot in plots if plot.name != "followup" or final.design.followup)
    if isinstance(final, Expanding):
        yield Heading("The expansion")
        yield from expansion.escalation_ended(final)
        yield replace(expansion.by_dose(final), main=False)
        yield expansion.parts(final)
        yield Paragraph(
            "The stopping rules below are judged on the escalation alone. The other tables and "
            "figures pool both parts."
        )
    yield Heading("Dose-limiting toxicities")
    yield from dlt_listing(final)
    yield from doses.stopping_rules(final.escalation if isinstance(final, Expanding) else final)
    yield from _methods(result)
    yield Heading("Meetings and decisions")
    yield Paragraph("The advice is what each meeting was given, on the design and data of the day.")
    yield from record.meetings(history.meetings)
    yield from record.corrections(history.meetings)
    yield Heading("Amendments")
    if not history.amendments:
        yield Paragraph("The design was not amended.")
    yield from record.amendments(history.amendments, simulated=True)
    yield Full(lambda: _replayed(result))
    yield Heading("The record")
    yield Paragraph(f"Every stored file matched its checksum when this was written. {CAVEAT}")


def _methods(result: StudyReport) -> Iterator[Block]:
    history = result._history
    entry = history.meetings[-1].entry
    design = history.design(entry)
    low, high = map(setting, design.interval)
    planned = listed(design.ladder.labels, most=len(design.doses))
    yield Heading("Methods")
    yield Paragraph(
        f"The aim was to find the dose with a DLT rate near {design.plan.target_in_words}. A rate "
        f"above {low} and at most {high} counted as on target. The planned doses were {planned}. "
        "At each meeting the design gave its advice from the outcomes so far, and the committee "
        "decided. A participant who was not evaluable took no part in any analysis. "
        + _unfinished(design)
        + (
            f" This section describes version {entry.design_version} of the design, which the last "
            "meeting used. The changes from earlier versions are under Amendments."
            if entry.design_version > 1
            else ""
        )
    )
    if design.followup:
        yield Paragraph(design.followup.describe(design.fits_curve))
    yield Heading("The model" if design.fits_curve else "The method", 2)
    yield from models.statements(design)
    yield from borrowing.history(design)
    releases = dict.fromkeys(held.entry.software for held in history.meetings)
    method = f" The posterior was computed by {result.final.numerics.method.replace('-', ' ')}."
    yield Paragraph(
        f"The meetings used {listed(releases)}." + (method if design.fits_curve else "")
    )
    yield Heading("The rules", 2)
    yield Paragraph("The design's rules applied in this order.")
    yield Bullets([clause.text for clause in design.clauses], True)


def _unfinished(design: Design) -> str:
    if design.followup:
        return (
            "One who was still in the DLT window, or who left the study within it, counted only "
            "for the days followed."
        )
    return (
        "One who left the study within the DLT window was not evaluable, and a pending outcome was "
        "never counted as free of a DLT."
    )


def _estimates(final: Recommendation) -> Iterator[Block]:
    modelled = final.design.fits_curve
    yield Heading("The posterior by dose" if modelled else "Outcomes by dose")
    table = doses.by_dose(final) if modelled else comparator.by_dose(final)
    yield table if final.action == "stop" else replace(table, highlight=())
    yield from heat_maps(final)
    yield figures.posterior(final)
    if len(final.models) > 1:
        yield models.short_table(final)
    yield from doses.further_tables(final)
    yield from responses.in_brief(final)
    basis = "The MTD rests on DLTs alone."
    if final.design.efficacy:
        basis = "The best dose rests on DLTs and responses alone."
    yield Paragraph(f"{basis} The choice of a dose for further study takes other evidence.")


def _replayed(result: StudyReport) -> Iterator[Block]:
    entry = result._history.meetings[-1].entry
    yield Heading(f"Appendix: a replay on the {'locked' if result.closed else 'latest'} data")
    yield Paragraph(
        f"This is a recomputation. It applies version {entry.design_version} of the design to the "
        "last listing, one cohort at a time. A difference from the dose given may come from an "
        "amendment or from corrected data. What the committee was told is under Meetings and "
        "decisions."
    )
    try:
        yield advice_and_doses(replay(result._history.design(entry), result.final.trial))
    except InputError as error:
        yield Paragraph(str(error), lead="Left out.")
