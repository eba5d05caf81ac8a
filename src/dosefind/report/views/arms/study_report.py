"""The dose-escalation section of a clinical study report, for a trial with arms."""

from collections.abc import Iterator
from dataclasses import replace

from dosefind.analysis.expansion import Expanding
from dosefind.arms.recommend import ArmsRecommendation
from dosefind.core.wording import count, listed, setting
from dosefind.report.document import (
    Block,
    Brief,
    Callout,
    Document,
    Full,
    Heading,
    Paragraph,
    warning_boxes,
)
from dosefind.report.provenance import data_sources, provenance
from dosefind.report.sections import advice, arms, borrowing, doses, figures, models, record
from dosefind.report.sections.participants import dlt_listing, flow
from dosefind.report.views.arms.meeting import analysis_settings, expansion_tables
from dosefind.study.checking import CAVEAT
from dosefind.study.log import ArmsStudyReport


def document(result: ArmsStudyReport) -> Document:
    history, final = result._history, result.final
    sources = data_sources(final.trial.pooled)
    blocks: list[Block] = [
        *_conclusions(result),
        *warning_boxes(result.warnings),
        Brief([*record.meetings(history.meetings)]),
        Full(lambda: _in_full(result, final)),
        provenance(
            [final.design],
            sources,
            seed=figures.SEED,
            settings=[*analysis_settings(final), record.checksum(history)],
            in_record=True,
        ),
    ]
    title = f"{'Final' if result.closed else 'Interim'} report of the dose escalation"
    return Document(title, blocks, history.design().stated_name, sources)


def _conclusions(result: ArmsStudyReport) -> Iterator[Callout]:
    entry = result._history.meetings[-1].entry
    for advised, found in zip(entry.advice, result.conclusions(), strict=True):
        arm = result.final.arms[found["name"]]
        title = "No maximum tolerated dose (MTD) was established"
        lines = [f"At meeting {entry.number} the design's advice was to {advised.words}."]
        if found["conclusion"] is None:
            title = "The arm is still open"
        elif found["conclusion"] == "not-reached":
            title = "The maximum tolerated dose (MTD) was not reached"
        elif found["mtd"] is not None:
            title = f"The maximum tolerated dose (MTD) is {arm.ladder.label(found['mtd'])}"
        elif found["conclusion"] == "closed-early":
            lines.insert(0, "The committee closed the arm before a stopping rule had ended it.")
        if found["conclusion"]:
            carried = listed(map(arm.ladder.label, found["carried_forward"])) or "no dose"
            lines.append(f"The committee carried forward {carried}.")
        for dose in dict.fromkeys([found["mtd"], *found["carried_forward"]]):
            if dose in arm.ladder.rows:
                lines.append(f"{advice.estimate_at(arm, arm.ladder.rows[dose])}.")
        yield Callout(f"{found['name']}. {title}", lines, "advice" if found["mtd"] else "note")


def _in_full(result: ArmsStudyReport, final: ArmsRecommendation) -> Iterator[Block]:
    history, design = result._history, final.design
    low, high = map(setting, design.interval)
    yield Heading("The posterior by dose")
    for name, arm in final.arms.items():
        table = doses.by_dose(arm)
        shown = table if arm.action == "stop" else replace(table, highlight=())
        yield from arms.of_arm(name, [shown])
    for name, arm in final.arms.items():
        yield Heading(f"Arm {name}")
        own: list[Block] = [
            flow(arm),
            Heading("Dose-limiting toxicities"),
            *dlt_listing(arm),
            figures.posterior(arm),
        ]
        stops = doses.stopping_rules(arm.escalation if isinstance(arm, Expanding) else arm)
        yield from arms.of_arm(name, [*own, *expansion_tables(arm), *stops])
    yield Heading("Methods")
    yield Paragraph(
        f"The aim was to find, in each of {count(len(design.arms), 'arm')}, the dose with a DLT "
        f"rate near {design.arms[0].design.plan.target_in_words}. A rate above {low} and at most "
        f"{high} counted as on target. "
        "At each meeting the design gave its advice from the outcomes so far, and the "
        "committee decided. This section describes version "
        f"{history.meetings[-1].entry.design_version} of the design, which the last meeting used."
    )
    yield from models.statements(design.arms[0].design)
    yield from arms.scales(design)
    yield from borrowing.history(design.arms[0].design)
    yield from arms.rules(design)
    yield Heading("Meetings and decisions")
    yield from record.meetings(history.meetings)
    yield from record.corrections(history.meetings)
    yield Heading("Amendments")
    if not history.amendments:
        yield Paragraph("The design was not amended.")
    yield from record.amendments(history.amendments, simulated=True)
    yield Heading("The record")
    yield Paragraph(f"Every stored file matched its checksum when this was written. {CAVEAT}")
