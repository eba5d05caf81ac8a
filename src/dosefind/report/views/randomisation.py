"""A randomisation list."""

from dosefind.core.wording import count, listed
from dosefind.planning.randomise import Randomisation
from dosefind.report.document import Block, Document, Paragraph, Source
from dosefind.report.labels import dose_cells, dose_heading
from dosefind.report.provenance import provenance
from dosefind.report.table import Table


def document(result: Randomisation) -> Document:
    design, ladder = result.design, result.design.of_arm(result.arm).ladder
    stratified, names = result.allocations[0].stratum is not None, dose_cells(ladder)
    table = Table(
        ["Stratum", "Number", "Block", dose_heading(ladder)],
        [[a.stratum, a.number, a.block, names[ladder.rows[a.dose]]] for a in result.allocations],
        name="allocations",
    )
    summary = (
        f"{count(result.patients, 'patient')} at each of {listed(map(ladder.label, result.doses))}"
        f"{', in each stratum' if stratified else ''}. Use the list in order, and pass over any "
        "dose that is not open that day. Keep the list and its seed from those who enrol patients."
    )
    sources = [Source("Design", design.source, design.sha256)]
    blocks: list[Block] = [
        Paragraph(summary),
        table if stratified else table.select([1, 2, 3]),
        provenance([design], sources, seed=result.seed),
    ]
    title = f"Randomisation list for {result.arm}" if result.arm else "Randomisation list"
    return Document(title, blocks, design.stated_name, sources)
