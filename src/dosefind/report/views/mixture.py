"""A prior derived from earlier trials, frozen as a mixture."""

from collections.abc import Iterator

from dosefind.core.wording import fixed, percent, setting
from dosefind.planning.calibration.mixture import PLAUSIBLE, FrozenPrior
from dosefind.report.document import Block, Document, Paragraph
from dosefind.report.labels import dose_heading
from dosefind.report.sections.calibrated import calibration_document
from dosefind.report.table import Table


def document(result: FrozenPrior) -> Document:
    title = "A mixture prior from earlier trials"
    return calibration_document(title, result, _blocks(result))


def _blocks(result: FrozenPrior) -> Iterator[Block]:
    design = result.design
    tables = result.to_dict()["model"]
    yield Table(
        ["Component", "Weight", "α", "log β", "α", "log β", "Corr."],
        [[t["name"], percent(t["weight"]), *t["mean"], *t["sd"], t["corr"]] for t in tables],
        name="components",
        groups=["", "", "Mean", "Mean", "SD", "SD", ""],
    )
    yield Table(
        [dose_heading(design.ladder), *["Derived", "Mixture"] * 2],
        [
            [amount, *map(percent, row[1:])]
            for amount, row in zip(design.ladder.amounts[:, 0].tolist(), result.doses, strict=True)
        ],
        name="priors",
        main=True,
        groups=["", *["Mean DLT rate"] * 2, *["P(overdosing)"] * 2],
    )
    yield Paragraph(
        f"The two priors differ by at most {fixed(result.misfit, 4)} in any mean or probability "
        f"compared; the derived one has a sampling error of {fixed(result.derived.error, 4)}. "
        f"After one cohort at any dose, with any outcome that has a chance of {setting(PLAUSIBLE)} "
        f"or more, P(overdosing) differs by at most {fixed(result.misfit_after_cohort, 4)}. Under "
        "a strong conflict with the history the difference can be larger.",
        lead="Misfit.",
    )
