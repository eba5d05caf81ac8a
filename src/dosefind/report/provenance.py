"""The section that closes every report: enough to repeat it."""

import platform
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

from dosefind.core.ladder import Ladder, amounts_of
from dosefind.core.trial import Trial
from dosefind.design.design import Design
from dosefind.report.document import Block, Facts, Full, Heading, Paragraph, Preformatted, Source
from dosefind.report.table import Cell, Table


def data_source(trial: Trial, role: str = "Patient data") -> Source:
    reading = trial.reading
    unfiled = trial.records and not reading.sha256
    content = partial(_written_out, trial, role) if unfiled else None
    return Source(role, reading.source, reading.sha256, content)


def data_sources(trial: Trial) -> list[Source]:
    """The patients, and their adverse events if those came in a file of their own."""
    events = trial.reading.events
    return [data_source(trial), *([Source("Adverse events", *events)] if events else [])]


def data_settings(trial: Trial, ladder: Ladder) -> list[tuple[str, str]]:
    """The options with which the files give this trial again."""
    current = [] if trial.current is None else [("Current dose", ladder.label(trial.current))]
    return current + ([("As of", str(trial.reading.as_of))] if trial.reading.as_of else [])


def _written_out(trial: Trial, role: str, ladder: Ladder | None) -> Table:
    """The patients, with a row for those who differ in nothing that an analysis uses."""
    totals: dict[tuple[Cell, ...], list[int]] = {}
    for r in trial.records:
        cohort = None if r.cohort is None else trial.cohorts[r.cohort]
        dose = " + ".join(f"{amount:.10g}" for amount in amounts_of(r.dose))
        if ladder and len(ladder.drugs) > 1:
            dose = ladder.label(r.dose)
        days = None if r.followup is None else f"{'DLT on ' if r.dlts else ''}day {r.followup:g}"
        start = str(r.start) if r.start else None
        part = "expansion" if r.expansion else None
        key = (cohort, dose, "yes" if r.backfill else None, part, start, days, r.response)
        moderates = r.moderates + r.moderate_so_far
        counts = (r.evaluated, r.dlts, r.pending, r.not_evaluable, r.off_study, moderates)
        totals[key] = [a + b for a, b in zip(totals.get(key, [0] * 6), counts, strict=True)]
    header = ["Cohort", "Dose", "Backfill", "Part", "First dose", "Follow-up", "Response"]
    header += ["Evaluated", "DLTs", "Pending", "Not evaluable", "Off study", "Moderate"]
    table = Table(header, [[*key, *counts] for key, counts in totals.items()], f"{role} in full")
    return table.select(
        [
            n
            for n in range(len(header))
            if set(table.column(n)) != ({0} if header[n] in ("Off study", "Moderate") else {None})
        ]
    )


def provenance(
    designs: Sequence[Design] = (),
    sources: Sequence[Source] = (),
    *,
    seed: int | None = None,
    settings: Sequence[tuple[str, str]] = (),
    in_record: bool = False,
) -> Full:
    """The date, versions, inputs and designs. `settings` are any other choices that were made.

    A design that is `in_record` is kept by a study, so it is named and not printed.
    """

    attached = dict.fromkeys(file for design in designs for file in design.attachments)
    inputs = [*sources, *(Source("Earlier trials", *file) for file in attached)]
    recorded = [Source("Design", each.source, each.sha256) for each in designs] if in_record else []

    def build() -> Iterator[Block]:
        from importlib.metadata import version

        software = [f"{name} {version(name)}" for name in ("dosefind", "numpy", "scipy")]
        software.append(f"Python {platform.python_version()} on {platform.system()}")
        yield Heading("How to repeat this report")
        yield Facts(
            [
                ("Written", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"),
                ("Software", ", ".join(software)),
                *((source.role, _described(source)) for source in inputs),
                *(("Design", _described(source)) for source in recorded),
                *([] if seed is None else [("Seed", str(seed))]),
                *settings,
            ]
        )
        ladder = designs[0].of_arm(None).ladder if designs else None
        yield from (source.content(ladder) for source in inputs if source.content)
        for place, design in enumerate(() if in_record else designs, 1):
            yield Heading(f"Design {place}" if len(designs) > 1 else "The design in full", 2)
            if design.sha256:
                yield Paragraph(f"From {design.source}, SHA-256 {design.sha256}", quiet=True)
            yield Preformatted(design.to_toml())

    return Full(build, inputs)


def _described(source: Source) -> str:
    return f"{source.name}, SHA-256 {source.sha256}" if source.sha256 else source.name
