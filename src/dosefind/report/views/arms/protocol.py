"""The statistical appendix of a protocol with arms."""

from collections.abc import Iterator

from dosefind.arms.check import ArmsProtocol
from dosefind.arms.simulate import ArmsSimulation
from dosefind.core.wording import count, listed, percent, setting
from dosefind.design.accrual import MONTH
from dosefind.design.arms import Arm, ArmsDesign
from dosefind.design.calendar import window_of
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
from dosefind.report.labels import sentence
from dosefind.report.provenance import provenance
from dosefind.report.sections import arms, borrowing, expansion, models
from dosefind.report.table import Cell, Table
from dosefind.report.views.arms import check, simulation
from dosefind.report.views.arms.pathways import paths_table
from dosefind.report.views.protocol import captioned, numbered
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
    """A column for each arm. A row that is empty in all is left out."""
    facts = [_facts(arm) for arm in design.arms]
    rows: list[list[Cell]] = [
        [label, *(each[label] for each in facts)]
        for label in facts[0]
        if any(each[label] for each in facts)
    ]
    return Table(["", *design.stack.names], rows, "The arms", name="arms")


def _facts(arm: Arm) -> dict[str, str]:
    own, ladder = arm.design, arm.design.ladder
    sizes = count(own.cohort_size, "patient")
    sizes += "".join(f", or {rule.size} {rule.condition(ladder)}" for rule in own.larger_cohorts)
    ending = own.titration.ending(ladder) if own.titration else "the first DLT"
    later, window = own.expansion, window_of(own)
    return {
        "Doses": ", ".join(ladder.labels),
        "Starting dose": ladder.label(own.start),
        "Cohorts": sizes,
        "Run-in": f"Cohorts of {own.run_in} until {ending}" if own.run_in else "",
        "Behind": listed(behind.arm for behind in arm.table.behind),
        "Maximum sample size": count(own.stop.max_patients or 0, "patient"),
        "DLT window": f"{window:g} days" if window else "",
        "Backfill": f"Up to {count(own.backfill.cap, 'patient')} at a dose" if own.backfill else "",
        "Expansion": f"{later.patients} at each of: {later.doses_in_words(ladder)}"
        if later
        else "",
    }


def _in_sum(found: ArmsSimulation) -> Paragraph:
    _, overdose, patients, _, days = found.whole[0]
    months = f", over a mean of {days.min() / MONTH:.1f} to {days.max() / MONTH:.1f} months"
    return Paragraph(
        f"Over the {count(len(days), 'scenario')} of true DLT rates that are set out below, the "
        f"probability that any arm selects an overdose is at most {percent(overdose.max())}. The "
        f"escalations treat a mean of {patients.min():.1f} to {patients.max():.1f} patients in "
        f"all{months if found.design.is_timed else ''}."
    )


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
    yield _in_sum(result.simulation)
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
        yield from arms.of_arm(name, map(captioned, check.of_one(arm)))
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
        words = dict(described(arm.design))
        rows = [
            [sentence(words[each.key].title), words[each.key].words]
            for each in settings_in_force(arm.design)
        ]
        caption = f"Every setting behind the rules of {arm.name}"
        yield Table(["Setting", "Value"], rows, caption, name=f"{arm.name} settings")
    sharing: dict[tuple[object, ...], list[Arm]] = {}
    for arm in design.arms:
        if rule := arm.design.expansion:
            sharing.setdefault((rule.patients, rule.toxicity), []).append(arm)
    for alike in sharing.values():
        names = listed(arm.name for arm in alike)
        yield Heading(f"The toxicity boundary of the expansion in {names}", 2)
        yield from arms.of_arm(names, expansion.boundary_of(alike[0].design))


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
