"""The size of a randomised comparison, and what it does in each corner scenario."""

from collections.abc import Iterable

from dosefind.core.wording import count, listed, percent, setting
from dosefind.planning.calibration.merit import ExpansionSize
from dosefind.report.document import Block, Callout, Document, Paragraph, warning_boxes
from dosefind.report.provenance import provenance
from dosefind.report.table import Table


def document(result: ExpansionSize) -> Document:
    isotonic = ", once both counts are made to rise with dose" if result.isotonic else ""
    success = "some doses, all of them good" if result.power_kind == 1 else "a good dose"
    summary = Callout(
        f"Randomise {count(result.patients, 'patient')} to each of {result.doses} doses",
        [
            f"Admit a dose with at most {count(result.max_dlts, 'DLT')} and at least "
            f"{count(result.min_responses, 'response')}{isotonic}.",
            f"The type I error is {percent(result.type_1_error, near=[result.alpha])}. The power, "
            f"to admit {success}, is {percent(result.power, near=[result.power_wanted])}.",
        ],
    )
    table = Table(
        ["DLT rates", "Response rates", "Good doses", "Any dose", "A good one", "Only good ones"],
        [
            [
                _rates(corner.dlt),
                _rates(corner.response),
                listed(map(str, corner.good)) or "none",
                percent(corner.p_any),
                percent(corner.power_2) if corner.good else None,
                percent(corner.power_1) if corner.good else None,
            ]
            for corner in result.scenarios
        ],
        name="scenarios",
        groups=["", "", "", *["Probability of admitting"] * 3],
    )
    method = Paragraph(
        "MERIT (Yang and others 2024), computed exactly. A good dose is both safe and active. The "
        "type I error and the power are the worst in these scenarios, with a latent correlation of "
        f"{result.correlation:g} between DLT and response. They allow for no early pause. The "
        "comparison admits a set of doses, and is no test that one is better than another.",
        quiet=True,
    )
    blocks: list[Block] = [summary, *warning_boxes(result.warnings), table, method, provenance()]
    return Document("The size of a randomised comparison", blocks)


def _rates(rates: Iterable[float]) -> str:
    return ", ".join(map(setting, rates))
