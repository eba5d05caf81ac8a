"""The pathways of a design with arms."""

from dosefind.arms.pathways import ArmsPathways
from dosefind.core.wording import percent
from dosefind.report.document import Block, Document, Paragraph, warning_boxes
from dosefind.report.labels import sentence
from dosefind.report.provenance import data_sources, provenance
from dosefind.report.table import Cell, Table


def document(result: ArmsPathways) -> Document:
    today = result.today
    sources = data_sources(today.trial.pooled)
    blocks: list[Block] = [
        Paragraph(f"{today.in_words()}.", lead="Today."),
        *warning_boxes(result.warnings),
        paths_table(result),
        _endings(result),
        provenance([today.design], sources, settings=[("Rounds ahead", str(result.cohorts))]),
    ]
    return Document("Dose transition pathways", blocks, today.design.stated_name, sources)


def paths_table(result: ArmsPathways) -> Table:
    arms, rows = result.today.arms, list[list[Cell]]()
    for path in result.paths:
        row: list[Cell] = []
        for name, arm in arms.items():
            own = path.cohorts_of(name)
            row.append(
                "; ".join(f"{c.dlts}/{c.patients} at {arm.ladder.label(c.dose)}" for c in own)
            )
            row.append(sentence(path.advice[name].in_words(arm.ladder)))
        rows.append([*row, percent(path.probability)])
    return Table(
        [*["DLTs", "Then"] * len(arms), "Probability"],
        rows,
        "Every outcome of the next cohorts",
        name="pathways",
        main=True,
        groups=[*(name for name in arms for _ in "12"), ""],
        notes=["In each round, every arm that is not waiting or stopped treats one cohort."],
    )


def _endings(result: ArmsPathways) -> Table:
    rows: list[list[Cell]] = [
        [name, sentence(advice.in_words(arm.ladder)), percent(chance)]
        for name, arm in result.today.arms.items()
        for advice, chance in result.endings(name).items()
    ]
    return Table(["Arm", "Advice", "Probability"], rows, "Where the paths end", name="endings")
