"""A calibrated BLRM prior."""

from collections.abc import Iterator

from dosefind.core import lazy
from dosefind.core.wording import fixed, percent, setting
from dosefind.planning.calibration.prior import Prior
from dosefind.report.document import Block, Document, Heading, Paragraph, Plot
from dosefind.report.labels import dose_heading
from dosefind.report.sections.calibrated import calibration_document
from dosefind.report.sections.models import statements
from dosefind.report.table import Table
from dosefind.report.views.check import prior_blocks


def document(result: Prior) -> Document:
    return calibration_document("A BLRM prior", result, _blocks(result))


def _blocks(result: Prior) -> Iterator[Block]:
    design = result.design
    mixed = len(design.models) > 1
    yield from statements(design)
    if result.base is None:
        yield Paragraph("Check the doses, the target and the rules that are written with it.")
    if result.quantiles:
        yield Heading("Asked against achieved")
        yield Table(
            [
                dose_heading(design.ladder),
                "Quantile",
                "Asked",
                "Achieved",
                *(["Mixture"] if mixed else []),
            ],
            [
                [q.dose, setting(q.level), *(percent(p) for p in q[2:] if p is not None)]
                for q in result.quantiles
            ],
            name="quantiles",
            right=[1],
            notes=[f"The largest miss is {fixed(100 * result.misfit, 1)} percentage points."],
        )

        def draw() -> "lazy.Figure":
            from dosefind.report.plots.calibration import quantiles_plot

            return quantiles_plot(result)

        yield Plot("quantiles", draw, "Quantiles of the DLT rate, as asked and as achieved.")
    yield Heading("The prior by dose")
    yield from prior_blocks(design, result.summary)
