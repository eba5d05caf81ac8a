"""What the documents of a design with arms share."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from dosefind.design.arms import ArmsDesign
from dosefind.report.document import (
    Block,
    Brief,
    Bullets,
    Callout,
    Full,
    Heading,
    Paragraph,
    Plot,
    Sheets,
)
from dosefind.report.table import Table
from dosefind.result import Result


def of_arm(name: str, blocks: Iterable[Block]) -> Iterator[Block]:
    """A single trial's blocks, each saying whose it is, and named apart from other arms'."""
    headed = False
    for block in blocks:
        if isinstance(block, Heading):
            yield Heading(f"{name}: {block.text[:1].lower()}{block.text[1:]}", 2)
        elif isinstance(block, Table):
            table = _table_of(name, block)
            yield replace(table, caption="") if headed and not block.caption else table
        elif isinstance(block, Plot):
            yield replace(block, name=f"{name} {block.name}", caption=f"{name}. {block.caption}")
        elif isinstance(block, Callout):
            title = block.title.replace("Stop the trial", "Stop the arm")
            yield replace(block, title=f"{name}. {title}")
        elif isinstance(block, Brief):
            yield Brief([*of_arm(name, block.blocks)])
        elif isinstance(block, Full):
            yield replace(block, build=lambda full=block: of_arm(name, full.blocks))  # type: ignore[misc]
        elif isinstance(block, Sheets):
            yield Sheets(lambda sheets=block: [_table_of(name, t) for t in sheets.blocks])  # type: ignore[misc]
        else:
            yield block
        headed = isinstance(block, Heading)


def _table_of(name: str, table: Table) -> Table:
    caption = f"{name}. {table.caption}" if table.caption else name
    return replace(table, name=table.name and f"{name} {table.name}", caption=caption, main=False)


def bodies(results: Mapping[str, Result]) -> Iterator[Block]:
    """Each arm's own document under a heading, without the section that closes it."""
    for name, result in results.items():
        yield Heading(f"Arm {name}")
        yield from of_arm(name, result.document().blocks[:-1])


def joined(tables: dict[str, Table], name: str) -> Table:
    """Tables with the same columns, one under another, after a column of arms."""
    first = next(iter(tables.values()))
    return Table(
        ["Arm", *first.header],
        [[arm, *row] for arm, table in tables.items() for row in table.rows],
        name=name,
        main=True,
        groups=["", *first.groups] if first.groups else (),
    )


def scales(design: ArmsDesign) -> Iterator[Paragraph]:
    for arm in design.stack.arms:
        if set(arm.scale) != {1}:
            factors = ", ".join(f"{factor:.10g}" for factor in dict.fromkeys(arm.scale))
            if len(set(arm.scale)) > 1:
                pairs = zip(arm.scale, arm.ladder.drugs, strict=True)
                factors = ", ".join(f"{factor:.10g} for {drug.name}" for factor, drug in pairs)
            yield Paragraph(f"The model takes each dose of {arm.name} multiplied by {factors}.")


ACROSS_ARMS = (
    "One posterior, from the patients of all arms, serves every arm. Each arm applies its own "
    "rules to its own doses and patients, so in them “the trial” means that arm. The wait rule "
    "takes in the pending outcomes of every arm. An arm that has stopped, or that the committee "
    "has closed, gets no further cohort unless the committee reopens it. The patients of other "
    "arms can still change the dose that it selects, unless it stopped for toxicity: then all its "
    "doses stay barred."
)


def rules(design: ArmsDesign) -> Iterator[Block]:
    yield Heading("The rules, in the order that they apply")
    yield Paragraph(ACROSS_ARMS)
    if design.followup:
        yield Paragraph(design.followup.describe())
    for index, arm in enumerate(design.arms):
        yield Heading(f"The rules of {arm.name}", 2)
        yield Bullets([clause.text for clause in design.rules_on(arm=index).describe()], True)
