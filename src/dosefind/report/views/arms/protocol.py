"""The statistical appendix of a protocol with arms."""

from collections.abc import Iterator

from dosefind.arms.check import ArmsProtocol
from dosefind.core.wording import count, percent, setting
from dosefind.design.arms import ArmsDesign
from dosefind.design.described import described
from dosefind.design.in_force import settings_in_force
from dosefind.report.appendix import model, rules
from dosefind.report.appendix.elicited import elicited
from dosefind.report.appendix.references import References
from dosefind.report.document import (
    Block,
    Brief,
    Document,
    Formula,
    Full,
    Heading,
    Paragraph,
    Sheets,
    Source,
    warning_boxes,
)
from dosefind.report.labels import dose_heading, dose_name, sentence
from dosefind.report.provenance import provenance
from dosefind.report.sections import arms, borrowing, expansion, models
from dosefind.report.table import Cell, Table
from dosefind.report.views.arms import check, simulation
from dosefind.report.views.arms.pathways import paths_table
from dosefind.report.views.protocol import numbered
from dosefind.report.views.simulation import scenario_sources


def document(result: ArmsProtocol) -> Document:
    design, found = result.design, result.simulation
    sources = scenario_sources(next(iter(found.arms.values())))
    trials = [("Trials", f"{found.trials:,} in each scenario")]
    closing = provenance([design], sources, seed=found.seed, settings=trials)
    brief: list[Block] = [
        *warning_boxes(result.warnings),
        _arms(design),
        simulation.whole_trial(found),
        Paragraph("The appendix itself is the .docx or .html report.", quiet=True),
    ]
    blocks: list[Block] = [
        Brief(brief),
        Full(lambda: numbered([*_sections(result), closing]), closing.sources),
        Sheets(lambda: simulation.sheets(found)),
    ]
    inputs = [Source("Design", design.source, design.sha256), *sources]
    return Document("Statistical appendix: dose escalation", blocks, design.stated_name, inputs)


def _arms(design: ArmsDesign) -> Table:
    rows: list[list[Cell]] = [
        [
            arm.name,
            ", ".join(dose_name(design.stack, dose) for dose in arm.design.doses),
            arm.design.ladder.label(arm.design.start),
            arm.design.cohort_size,
            arm.design.stop.max_patients,
            ", ".join(behind.arm for behind in arm.table.behind),
        ]
        for arm in design.arms
    ]
    header = ["Arm", dose_heading(design.stack), "Start", "Cohort", "Most patients", "Behind"]
    return Table(header, rows, "The arms", name="arms")


def _sections(result: ArmsProtocol) -> Iterator[Block]:
    design, references = result.design, References()
    first, (low, high) = design.arms[0].design, map(setting, design.interval)
    yield Heading("Summary")
    yield Paragraph(
        f"This appendix specifies, for each of {count(len(design.arms), 'arm')}, how the dose of "
        "a cohort is advised, when the arm stops, and how its maximum tolerated dose (MTD) is "
        "selected. The design aims at the dose whose probability of a dose-limiting toxicity "
        f"(DLT), its DLT rate, is nearest {design.arms[0].design.plan.target_in_words}. "
        f"A rate above {low} and at most {high} "
        "is on target, and a higher one is overdosing."
    )
    yield _arms(design)
    yield Heading("Model")
    yield Paragraph(
        "d stands for a dose in an arm. There p(d) is the probability of a DLT, n(d) is the number "
        "of patients whose outcome is known, and y(d) is the number of those who had a DLT."
    )
    yield from models.statements(first, references.cite)
    yield from elicited(first)
    yield from arms.scales(design)
    yield from borrowing.history(first)
    yield from model.inference(first, references)
    yield from _rules(design, references)
    yield Heading("The prior, and the first decisions")
    yield Paragraph(check.METHOD)
    for name, arm in result.check.arms.items():
        yield Heading(f"Arm {name}", 2)
        yield from arms.of_arm(name, check.of_one(arm))
        yield from (Paragraph(flag.finding, lead="Note.") for flag in arm.flags)
    yield Heading("Hypothetical data")
    yield _cases(result)
    yield Heading("Dose transition pathways")
    paths = result.pathways
    yield Paragraph(paths) if isinstance(paths, str) else paths_table(paths)
    yield Heading("Operating characteristics")
    if result.untimed:
        yield Paragraph(
            "These are of a trial that follows each cohort to its end, with no backfill."
        )
    yield from simulation.in_full(result.simulation)
    yield Heading("References")
    yield from map(Paragraph, references.entries())


def _rules(design: ArmsDesign, references: References) -> Iterator[Block]:
    first = design.arms[0].design
    yield Heading("Rules")
    yield Paragraph(arms.ACROSS_ARMS)
    yield from rules.terms(first)
    yield Paragraph(rules.incomplete(first))
    for index, arm in enumerate(design.arms):
        yield Heading(f"The rules of {arm.name}, in the order that they apply", 2)
        for number, clause in enumerate(design.rules_on(arm=index).describe(), 1):
            lead = f"{arm.name} rule {number}: {clause.title}{references.cite(clause.source)}."
            yield Paragraph(clause.text, lead=lead)
            yield from map(Formula, clause.formulas)
        yield Paragraph(
            "The selected dose is reported as the MTD, unless its posterior mean DLT rate is at "
            f"most {design.interval[0]:.10g} and no DLT was seen above it (not reached), or it has "
            f"fewer than {count(arm.design.select.min_patients, 'known outcome')} (not "
            "established)."
        )
        if arm.design.expansion:
            yield from arms.of_arm(arm.name, [*expansion.planned(arm.design)][2:])
        words = dict(described(arm.design))
        rows = [
            [sentence(words[each.key].title), words[each.key].words]
            for each in settings_in_force(arm.design)
        ]
        caption = f"Every setting behind the rules of {arm.name}"
        yield Table(["Setting", "Value"], rows, caption, name=f"{arm.name} settings")


def _cases(result: ArmsProtocol) -> Table:
    rows: list[list[Cell]] = []
    for number, case in enumerate(result.cases.values(), 1):
        for name, arm in case.arms.items():
            pairs = zip(arm.doses, arm.ladder.labels, strict=True)
            seen = "; ".join(
                f"{r.dlts}/{r.evaluated} at {label}" for r, label in pairs if r.treated
            )
            at = None if arm.dose is None else arm.doses[arm.ladder.rows[arm.dose]]
            figures = (
                [None] * 3 if at is None else [*map(percent, (at.mean, at.p_target, at.p_over))]
            )
            rows.append([number, name, seen, sentence(arm.advice.in_words(arm.ladder)), *figures])
    return Table(
        ["Case", "Arm", "DLTs so far", "Advice", "Mean", "Target", "Over"],
        rows,
        "The advice on invented outcomes",
        name="cases",
        groups=["", "", "", "", *["At the advised dose"] * 3],
    )
