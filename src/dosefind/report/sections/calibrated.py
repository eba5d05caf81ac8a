"""What the documents of all calibrations share."""

from collections.abc import Iterable, Sequence

from dosefind.planning.calibration.calibrated import Calibrated
from dosefind.report.document import (
    Block,
    Document,
    Full,
    Heading,
    Preformatted,
    Source,
    warning_boxes,
)
from dosefind.report.provenance import provenance


def calibration_document(
    title: str,
    result: Calibrated,
    blocks: Iterable[Block],
    others: Sequence[Source] = (),
    seed: int | None = None,
    settings: Sequence[tuple[str, str]] = (),
) -> Document:
    """The warnings, the blocks, the design file and how to repeat the report."""
    base = result.base
    sources = [*([Source("Design", base.source, base.sha256)] if base else []), *others]
    made_from = [("Made from", "The design below")] if base else []
    return Document(
        title,
        [
            *warning_boxes(result.warnings),
            *blocks,
            Full(lambda: [Heading("The new design file"), Preformatted(result.to_toml())]),
            provenance(
                [base] if base else [], sources, seed=seed, settings=[*settings, *made_from]
            ),
        ],
        base.name if base else "",
        sources,
    )
