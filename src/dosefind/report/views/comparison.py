"""Designs side by side. The protocol and the app use the same blocks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dosefind.core.wording import Number, count, fixed, listed, percent, setting
from dosefind.planning.comparison import MEASURES, Comparison
from dosefind.planning.simulation import Simulation
from dosefind.report import plots
from dosefind.report.document import (
    Block,
    Brief,
    Callout,
    Document,
    Full,
    Heading,
    Paragraph,
    Plot,
    Sheets,
    Source,
    warning_boxes,
)
from dosefind.report.labels import dose_heading, dose_names
from dosefind.report.provenance import provenance
from dosefind.report.sections import characteristics, simulated_expansion
from dosefind.report.sections.characteristics import MAX_PLOTTED, MAX_SHOWN
from dosefind.report.table import Cell, Table
from dosefind.report.views.simulation import scenario_sources

MAX_DESIGNS = 12
"""Side by side. The table of means and the exported sheets hold them all."""
TITLES = {
    "correct": "Correct selection",
    "overdose_selected": "Overdose selected",
    "overdosed": "Patients overdosed",
    "sample_size": "Patients",
    "total_dlts": "DLTs",
    "no_dose": "No dose",
}
_OWN_TARGETS = (
    "Correct: the design's own true MTD, or with [efficacy] its best dose, is selected; or no dose "
    "if there is none. An overdose has a true rate above the design's own target interval."
)
_PROBABILITIES = ("correct", "overdose_selected", "no_dose")


def written(measure: str, value: float) -> Number:
    return percent(value) if measure in _PROBABILITIES else fixed(value, 1)


def expansions(result: Comparison) -> Iterator[Block]:
    """Every other figure is of the escalation alone."""
    for label, each in zip(result.labels, result.designs, strict=True):
        if each.expansion:
            caption = f"{label}: the expansion, which the other figures leave out"
            yield replace(simulated_expansion.summary_table(each), caption=caption)


def document(result: Comparison) -> Document:
    designs = [each.design for each in result.designs]
    files = dict.fromkeys(Source("Design", d.source, d.sha256) for d in designs if d.sha256)
    sources = [*files, *scenario_sources(result.designs[0])]
    brief: list[Block] = [
        Paragraph(method(result), quiet=True),
        means_table(result),
        by_scenario(result),
        *durations(result),
        *expansions(result),
    ]
    if any(each.trials for each in result.designs) and result.differences:
        brief.append(differences_table(result))
    seed = next((each.seed for each in result.designs if each.seed is not None), None)
    return Document(
        "Designs side by side",
        [
            *notes(result),
            Brief(brief),
            Full(lambda: blocks(result)),
            Sheets(lambda: [_sheet(result), *_dose_sheet(result)]),
            provenance(designs, sources, seed=seed),
        ],
        sources=sources,
    )


def notes(result: Comparison) -> Iterator[Block]:
    yield from warning_boxes(result.warnings)
    whose: dict[str, list[str]] = {}
    for label, each in zip(result.labels, result.designs, strict=True):
        for warning in each.warnings:
            whose.setdefault(warning.message, []).append(label)
    if whose:
        yield Callout("Note", [f"{listed(who)}: {text}" for text, who in whose.items()], "note")


def blocks(result: Comparison) -> Iterator[Block]:
    """Every table and plot, under headings of level 2."""
    yield Paragraph(method(result))
    yield means_table(result)
    yield side_by_side_plot(result)
    yield Heading("By scenario", 2)
    for measure in MEASURES[:4]:
        yield by_scenario(result, measure)
    yield from durations(result)
    yield from expansions(result)
    if result.differences:
        yield differences_table(result)
    yield Heading("Selection by dose", 2)
    yield Plot(
        "selection-by-design",
        lambda: plots.comparison.selection(result, MAX_PLOTTED, MAX_DESIGNS),
        f"The probability of selecting each dose. The {_right(result.designs[0])} is shaded.",
    )
    yield Heading("True scenarios", 2)
    yield true_rates(result.designs[0])
    yield from true_responses(result.designs[0])


def true_rates(result: Simulation) -> Table:
    design = result.design
    rows: list[list[Cell]] = [
        [
            each.name,
            *(
                Number(rate, ("*" if dose in each.right else "") + f"{100 * rate:.6g}%")
                for dose, rate in zip(design.doses, each.truth, strict=True)
            ),
        ]
        for each in result.scenarios[:MAX_SHOWN]
    ]
    rest = f" These are the first {MAX_SHOWN} scenarios." if len(result.given) > MAX_SHOWN else ""
    return Table(
        ["Scenario", *dose_names(design.ladder)],
        rows,
        "The true DLT rate at each dose",
        name="true scenarios",
        groups=["", *[dose_heading(design.ladder)] * len(design.ladder)],
        notes=[f"* marks the {_right(result)}.{rest}"],
    )


def true_responses(result: Simulation) -> Iterator[Table]:
    if result.design.efficacy:
        rows: list[list[Cell]] = [
            [each.name, *(Number(rate, f"{100 * rate:.6g}%") for rate in each.response or ())]
            for each in result.given[:MAX_SHOWN]
        ]
        caption = "The true response rate at each dose"
        yield replace(
            true_rates(result), rows=rows, caption=caption, name="true responses", notes=[]
        )


def _right(result: Simulation) -> str:
    return "best dose" if result.design.efficacy else "true MTD"


def side_by_side_plot(result: Comparison) -> Plot:
    return Plot(
        "side-by-side",
        lambda: plots.comparison.side_by_side(result, MAX_SHOWN, MAX_DESIGNS),
        "Correct selection, and the mean number of patients treated at overdoses, by scenario.",
    )


def method(result: Comparison) -> str:
    pairs = list(zip(result.labels, result.designs, strict=True))
    said = []
    for trials in dict.fromkeys(each.trials for each in result.designs):
        group = [(label, each) for label, each in pairs if each.trials == trials]
        worst = max((each for _, each in group), key=lambda each: each.estimates.error.max())
        who = "" if len(group) == len(pairs) else f"{listed(label for label, _ in group)}. "
        said.append(who + characteristics.method(worst))
    if sum(each.trials is not None for each in result.designs) > 1:
        said.append("The simulated designs meet the same patients.")
    if len(pairs) > MAX_DESIGNS:
        said.append(f"Only the first {MAX_DESIGNS} designs are shown by scenario.")
    return " ".join(said)


def means_table(result: Comparison) -> Table:
    design = result.designs[0].design
    note = (
        f"{characteristics.correct_in_words(design)} An overdose has a true rate above "
        f"{setting(design.interval[1])}."
    )
    header, months = ["Design", *TITLES.values()], result.months
    rows: list[list[Cell]] = [
        [label, *map(written, MEASURES, means)]
        for label, means in zip(result.labels, result.values.mean(axis=2), strict=True)
    ]
    if months is not None:
        header.append("Months")
        rows = [[*row, _months(mean)] for row, mean in zip(rows, months.mean(axis=1), strict=True)]
    return Table(
        header,
        rows,
        f"Mean over {count(len(result.given), 'scenario')}",
        name="means",
        notes=[_OWN_TARGETS if result.warnings else note],
    )


def by_scenario(result: Comparison, measure: str = "correct") -> Table:
    """A row for each scenario and a column for each design; correct selection has the benchmark."""
    values = result.values[:MAX_DESIGNS, MEASURES.index(measure)]
    header, note = ["Scenario", *result.labels[:MAX_DESIGNS]], []
    if measure == "correct" and not result.designs[0].design.efficacy:
        values = np.vstack([values, result.benchmark.correct])
        header.append("Benchmark")
        note.append(
            f"The benchmark (O'Quigley, Paoletti and Maccario 2002) knows how each of "
            f"{count(result.benchmark.patients, 'patient')} would fare at every dose. A design "
            "can pass it where its prior or its rules favour the right answer."
        )
    named = [(each.name, values[:, i]) for i, each in enumerate(result.given[:MAX_SHOWN])]
    shown, known = len(named), ~np.isnan(values[-1])
    named.append((f"Mean of all {len(known):,}", values.mean(axis=1)))
    if known.any() and not known.all():
        named.append((f"Mean of {known.sum():,} with an MTD", values[:, known].mean(axis=1)))
    if len(known) > shown:
        note.append(f"These are the first {shown} scenarios.")
    return Table(
        header,
        [[name, *(written(measure, value) for value in row)] for name, row in named],
        TITLES[measure],
        highlight=range(shown, len(named)),
        notes=note,
    )


def _months(value: float) -> Cell:
    return None if np.isnan(value) else fixed(value, 1)


def durations(result: Comparison) -> Iterator[Table]:
    """A table, if any of the designs runs in calendar time."""
    if result.months is None:
        return
    months = result.months[:MAX_DESIGNS]
    named = [(each.name, months[:, i]) for i, each in enumerate(result.given[:MAX_SHOWN])]
    named.append((f"Mean of all {len(result.given):,}", months.mean(axis=1)))
    note = "From the first dose until the last outcome is known."
    yield Table(
        ["Scenario", *result.labels[:MAX_DESIGNS]],
        [[name, *map(_months, row)] for name, row in named],
        "Mean duration, in months",
        name="duration",
        highlight=[len(named) - 1],
        notes=[
            note + (" A design without accrual.gap has none." if np.isnan(months).any() else "")
        ],
    )


def differences_table(result: Comparison) -> Table:
    """Correct selection, less that of the first design."""
    shown = result.differences[: MAX_DESIGNS - 1]
    simulated = any(each.trials for each in result.designs)
    names = [*enumerate(each.name for each in result.given[:MAX_SHOWN])]
    names.append((-1, f"Mean of all {len(result.given):,}"))

    def cell(value: float, error: float) -> Number:
        return Number(
            value, f"{100 * value:+z.1f}" + (f" ({100 * error:.2f})" if simulated else "")
        )

    return Table(
        ["Scenario", *result.labels[1:MAX_DESIGNS]],
        [
            [name, *(cell(each.values[0, i], each.standard_errors[0, i]) for each in shown)]
            for i, name in names
        ],
        f"Correct selection less that of {result.labels[0]}, in percentage points",
        highlight=[len(names) - 1],
        notes=["In brackets: the standard error of the difference, from paired trials."]
        if simulated
        else [],
    )


def _sheet(result: Comparison) -> Table:
    rows: list[list[Cell]] = []
    months = result.months
    for place, (label, values) in enumerate(zip(result.labels, result.values, strict=True)):
        for i, scenario in enumerate(result.given):
            gaps: list[Cell] = [None] * (2 * len(MEASURES))
            if place:
                each = result.differences[place - 1]
                gaps = np.array([each.values, each.standard_errors])[..., i].T.ravel().tolist()
            best = percent(right) if (right := result.benchmark.correct[i]) >= 0 else None
            rows.append([label, scenario.name, *map(written, MEASURES, values[:, i]), best, *gaps])
            rows[-1] += [] if months is None else [_months(months[place, i])]
    gap_names = [f"{t}: {what}" for t in TITLES.values() for what in ("less the first's", "its SE")]
    header = ["Design", "Scenario", *TITLES.values(), "Benchmark", *gap_names]
    header += [] if months is None else ["Months"]
    return Table(header, rows, method(result), "comparison", main=True)


def _dose_sheet(result: Comparison) -> Iterator[Table]:
    ladder = result.designs[0].design.ladder
    rows: list[list[Cell]] = [
        [label, each.name, dose, *map(percent, (rate, selected)), patients, dlts]
        for label, simulation in zip(result.labels[:MAX_DESIGNS], result.designs, strict=False)
        for each in simulation.scenarios
        for dose, rate, selected, patients, dlts in zip(
            dose_names(ladder), each.truth, each.selected, each.patients, each.dlts, strict=True
        )
    ]
    header = ["Design", "Scenario", dose_heading(ladder), "True DLT rate", "Selected", "Patients"]
    yield Table([*header, "DLTs"], rows, name="doses")
