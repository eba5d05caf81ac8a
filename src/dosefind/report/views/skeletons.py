"""Calibrated skeletons."""

from collections.abc import Iterator

from dosefind.core import lazy
from dosefind.core.wording import fixed, percent, setting, significant
from dosefind.planning.calibration.skeleton import Skeletons
from dosefind.report.document import Block, Document, Paragraph, Plot
from dosefind.report.labels import dose_heading, dose_names
from dosefind.report.sections.calibrated import calibration_document
from dosefind.report.table import Cell, Table


def document(result: Skeletons) -> Document:
    title = "A skeleton" if len(result.members) == 1 else "Skeletons to average"
    return calibration_document(title, result, _blocks(result))


def _blocks(result: Skeletons) -> Iterator[Block]:
    design, members = result.design, result.members
    names = [model.name for model in design.models] if len(members) > 1 else ["Skeleton"]
    yield Paragraph(
        f"Indifference intervals (Lee and Cheung 2009) for a target of {setting(design.target)}. "
        "In a large trial the CRM settles on a dose whose DLT rate is within the halfwidth of the "
        "target, if there is one."
    )
    if result.placeholder_doses:
        yield Paragraph("The doses are only numbered. Put your own amounts in their place.")
    columns: list[list[Cell]] = [list(dose_names(design.ladder))]
    for member in members:
        columns.append([significant(p, 3) if p < 0.001 else fixed(p, 4) for p in member.skeleton])
        columns.append([percent(chance, 0) for chance in member.p_mtd])
    yield Table(
        [dose_heading(design.ladder), *["Value", "P(MTD)"] * len(members)],
        list(zip(*columns, strict=True)),
        name="skeleton",
        groups=["", *(name for name in names for _ in range(2))],
        right=[0],
    )
    yield Table(
        ["", "Halfwidth", "MTD level", "Least informative sd", "sd used"],
        [
            [name, m.halfwidth, m.mtd_level, fixed(least, 3) if least else None, m.sd]
            for name, m in zip(names, members, strict=True)
            for least in [m.least_informative_sd]
        ],
        name="settings",
        notes=[
            "P(MTD) is the prior probability that a dose is the MTD. The least informative sd "
            "spreads it as widely as equal chances would (Lee and Cheung 2011); it needs three or "
            "more doses."
        ],
    )

    def draw() -> "lazy.Figure":
        from dosefind.report.plots.calibration import skeletons_plot

        return skeletons_plot(design, names, result.skeletons)

    yield Plot("skeletons", draw, "The prior guess of the DLT rate at each dose.")
