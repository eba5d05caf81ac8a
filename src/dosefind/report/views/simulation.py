"""A simulation as a document."""

from collections.abc import Iterator

from dosefind.planning.simulation import Simulation
from dosefind.report.document import (
    Block,
    Brief,
    Bullets,
    Callout,
    Document,
    Full,
    Heading,
    Paragraph,
    Sheets,
    Source,
)
from dosefind.report.provenance import provenance
from dosefind.report.sections import characteristics, simulated_expansion


def scenario_sources(result: Simulation) -> list[Source]:
    """The files that the scenarios were read from."""
    files = dict.fromkeys((each.source, each.sha256) for each in result.given)
    return [Source("Scenarios", name, sha256) for name, sha256 in files if name]


def document(result: Simulation) -> Document:
    design, sources = result.design, scenario_sources(result)
    notes = [warning.message for warning in result.warnings]
    trials = [("Trials", f"{result.trials:,} in each scenario")] if result.trials else []
    brief: list[Block] = [
        Paragraph(characteristics.method(result), quiet=True),
        characteristics.by_dose_table(result),
        characteristics.summary_table(result),
        *characteristics.response_tables(result),
        *simulated_expansion.in_brief(result),
    ]
    blocks: list[Block] = [
        *([Callout("Note", notes, "note")] if notes else []),
        Brief(brief),
        Full(lambda: _in_full(result)),
        Sheets(lambda: characteristics.sheets(result)),
        provenance([design], sources, seed=result.seed, settings=trials),
    ]
    return Document("Operating characteristics", blocks, design.stated_name, sources)


def _in_full(result: Simulation) -> Iterator[Block]:
    yield from characteristics.blocks(result)
    yield Heading("The rules, in the order that they apply")
    followup = (
        [result.design.followup.describe(result.design.fits_curve)]
        if result.design.followup
        else []
    )
    yield Bullets([*followup, *(clause.text for clause in result.design.clauses)], True)
