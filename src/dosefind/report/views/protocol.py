"""The statistical appendix of a protocol.

The written appendix states facts and gives its author no advice, so that it needs no edits. The
brief document, which the author sees, has the warnings.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dosefind.core.wording import count, listed, percent, setting
from dosefind.design.calendar import window_of
from dosefind.design.design import Design
from dosefind.planning.generated import scenarios as generated
from dosefind.planning.protocol import Protocol
from dosefind.report.appendix import behaviour, cases, model, rules
from dosefind.report.appendix.references import References
from dosefind.report.document import (
    Block,
    Brief,
    Document,
    Facts,
    Full,
    Heading,
    Paragraph,
    Plot,
    Sheets,
    Source,
    warning_boxes,
)
from dosefind.report.labels import sentence
from dosefind.report.provenance import provenance
from dosefind.report.sections import characteristics, expansion
from dosefind.report.table import Table
from dosefind.report.views import comparison
from dosefind.report.views.check import prior_blocks
from dosefind.report.views.pathways import paths_table
from dosefind.report.views.simulation import scenario_sources

_CAPTIONS = {
    "prior": "The prior distribution of the DLT rate at each dose",
    "Summary": "Summary of the operating characteristics",
}
"""For tables whose own caption, or else name, leans on a heading above them."""


def document(result: Protocol) -> Document:
    design, sources = result.design, scenario_sources(result.simulation)
    closing = provenance([design], sources, seed=_seed(result), settings=_choices(result))
    blocks: list[Block] = [
        Brief(list(_brief(result))),
        Full(lambda: numbered([*_sections(result), closing]), closing.sources),
        Sheets(lambda: _sheets(result)),
    ]
    inputs = [Source("Design", design.source, design.sha256), *sources]
    return Document("Statistical appendix: dose escalation", blocks, design.stated_name, inputs)


def _brief(result: Protocol) -> Iterator[Block]:
    yield from warning_boxes(result.warnings)
    yield _facts(result.design)
    yield comparison.by_scenario(result.comparison)
    yield comparison.means_table(result.comparison)
    yield Paragraph(comparison.method(result.comparison), quiet=True)
    yield Paragraph("The appendix itself is the .docx or .html report.", quiet=True)


def _sections(result: Protocol) -> Iterator[Block]:
    design, references = result.design, References()
    yield from _summary(result)
    yield from model.model(design, references)
    if result.check.prior:
        yield Heading("What the prior implies")
        yield from (Paragraph(warning.message, lead="Note.") for warning in design.warnings)
        yield from prior_blocks(design, result.check.prior)
        yield from model.priors_by_model(design)
    yield from rules.rules(design, result.decision_table, result.settings, references)
    yield from expansion.planned(design)
    yield from behaviour.checks(result)
    yield from cases.hypothetical(design, result.cases)
    yield from behaviour.pathways(result, references)
    yield from behaviour.true_scenarios(result.simulation)
    yield from behaviour.operating(result)
    yield from behaviour.beside_others(result, references)
    yield Heading("References")
    yield from map(Paragraph, references.entries())


def _summary(result: Protocol) -> Iterator[Block]:
    design, figures = result.design, result.simulation.estimates.figures
    yield Heading("Summary")
    aim = (
        "the maximum tolerated dose (MTD) is selected. The design aims at the dose whose "
        "probability of a dose-limiting toxicity (DLT), its DLT rate, is nearest "
        f"{design.plan.target_in_words}."
    )
    if design.efficacy:
        aim = (
            "a dose is selected. The design aims at the best balance of responses and "
            "dose-limiting toxicities (DLTs), among doses with a DLT rate of at most "
            f"{setting(design.dlt_limit)} and a response rate of at least "
            f"{setting(design.efficacy.at_least)}."
        )
    yield Paragraph(
        "This appendix specifies how the dose for each cohort is advised, when the trial stops, "
        f"and how {aim}"
    )
    yield _facts(design)

    def span(low: object, high: object) -> str:
        return str(low) if str(low) == str(high) else f"{low} to {high}"

    correct, sizes, months = figures.correct, figures.sample_size, result.comparison.months
    duration = ""
    if months is not None:
        spans = [f"{span(f'{row.min():.1f}', f'{row.max():.1f}')} months" for row in months]
        others = zip(spans[1:], result.comparison.labels[1:], strict=True)
        beside = listed(f"{words} for {label}" for words, label in others) if spans[1:] else ""
        duration = f" The mean duration is {spans[0]}" + (f", against {beside}." if beside else ".")
    yield Paragraph(
        f"Over the {count(len(correct), 'scenario')} of true DLT rates that are set out below, the "
        "probability of a correct selection is "
        f"{span(percent(correct.min()), percent(correct.max()))}, that of selecting an overdose is "
        f"at most {percent(figures.selected_by_band[2].max())}, and the mean number of patients is "
        f"{span(f'{sizes.min():.1f}', f'{sizes.max():.1f}')}.{duration}"
    )


def _facts(design: Design) -> Facts:
    ladder, (low, high) = design.ladder, map(setting, design.interval)
    titles = "; ".join(dict.fromkeys(each.statement(ladder).title for each in design.models))
    titles += f" ({len(design.models)} models)" if len(design.models) > 1 else ""
    sizes = count(design.cohort_size, "patient")
    for rule in design.larger_cohorts:
        sizes += f", or {rule.size} {rule.condition(design.ladder)}"
    if design.run_in:
        ending = design.titration.ending(design.ladder) if design.titration else "the first DLT"
        sizes += f", or {design.run_in} until {ending}"
    pairs = [("Method", titles)]
    for drug in ladder.drugs:
        amounts = ", ".join(f"{amount:.10g}" if amount else "none" for amount in drug.doses)
        pairs.append((f"Doses of {drug.name}" if drug.name else "Doses", f"{amounts} {drug.unit}"))
    pairs += [
        ("Starting dose", ladder.label(design.start)),
        ("Cohorts", sizes),
        ("Maximum sample size", count(design.stop.max_patients or 0, "patient")),
        ("Target DLT rate", sentence(design.plan.target_in_words)),
        ("Target interval", f"Above {low} and at most {high}; a higher rate is overdosing"),
    ]
    if window := window_of(design):
        weighted = ", with time-to-event weights" if design.followup and design.fits_curve else ""
        pairs.append(("DLT window", f"{window:g} days{weighted}"))
    if design.backfill:
        cap = count(design.backfill.cap, "patient")
        pairs.append(("Backfill", f"Up to {cap} at a dose, beyond the maximum sample size"))
    if design.expansion:
        doses = design.expansion.doses_in_words(ladder)
        pairs.append(("Expansion", f"{design.expansion.patients} more at each of: {doses}"))
    return Facts([(label, value.strip()) for label, value in pairs])


def _caption(table: Table) -> str:
    caption = table.caption or table.name
    return _CAPTIONS.get(caption, caption)


def captioned(block: Block) -> Block:
    return replace(block, caption=_caption(block)) if isinstance(block, Table) else block


def numbered(blocks: Iterable[Block]) -> Iterator[Block]:
    """With a number on each heading, table and figure, by which the protocol can refer to it."""
    section = part = tables = figures = 0
    for block in Document("", list(blocks)).walk(full=True):
        if isinstance(block, Heading):
            section, part = (section + 1, 0) if block.level == 1 else (section, part + 1)
            number = f"{section}.{part}" if part else str(section)
            yield replace(block, text=f"{number} {block.text}")
        elif isinstance(block, Table):
            tables += 1
            yield replace(block, caption=f"Table {tables}. {_caption(block)}", main=False)
        elif isinstance(block, Plot):
            figures += 1
            yield replace(block, caption=f"Figure {figures}. {block.caption}")
        else:
            yield block


def _sheets(result: Protocol) -> Iterator[Table]:
    yield from characteristics.sheets(result.simulation)
    if len(result.pathways.paths) > behaviour.MAX_PATHS:
        yield replace(paths_table(result.pathways), main=False)


def _seed(result: Protocol) -> int | None:
    return next((each.seed for each in result.comparison.designs if each.seed is not None), None)


def _choices(result: Protocol) -> list[tuple[str, str]]:
    """The other arguments that made this appendix."""
    choices = [("Cohorts in the pathways", str(result.pathways.cohorts))]
    if result.simulation.given == generated(result.design):
        choices.append(("Scenarios", "Generated from the design"))
    if result.sheet is not None:
        choices.append(("Sheet of scenarios", result.sheet))
    if trials := result.simulation.trials:
        choices.append(("Trials", f"{trials:,} in each scenario"))
    if result.own_cases:
        choices.append(("Added cases", "; ".join(result.own_cases)))
    return choices
