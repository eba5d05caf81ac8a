"""A calibrated EffTox prior."""

from collections.abc import Iterator

from dosefind.core.wording import fixed, percent
from dosefind.planning.calibration.efftox import EffToxCalibration
from dosefind.report.document import Block, Document, Heading
from dosefind.report.labels import dose_cells, dose_heading
from dosefind.report.sections.calibrated import calibration_document
from dosefind.report.sections.models import statements
from dosefind.report.sections.responses import prior_contour
from dosefind.report.table import Cell, Table


def document(result: EffToxCalibration) -> Document:
    return calibration_document("An EffTox prior", result, _blocks(result))


def _blocks(result: EffToxCalibration) -> Iterator[Block]:
    design, ess, asked = result.design, result.ess, result.asked_ess
    yield from statements(design)
    yield Heading("Asked against achieved")
    rows: list[list[Cell]] = [[name] for name in dose_cells(design.ladder)]
    for each in result.means:
        figures = percent(each.asked), percent(each.achieved), fixed(each.ess, 2)
        rows[design.ladder.rows[each.dose]] += figures
    yield Table(
        [dose_heading(design.ladder), *["Asked", "Achieved", "Worth"] * 2],
        rows,
        name="means",
        groups=["", *["Mean DLT rate"] * 3, *["Mean response rate"] * 3],
        right=[0],
        notes=[
            f"Worth is the effective sample size, in patients. Its mean is {ess['dlt']:.2f} for "
            f"DLTs ({asked['dlt']:g} was asked) and {ess['response']:.2f} for responses "
            f"({asked['response']:g})."
        ],
    )
    yield prior_contour(design)
