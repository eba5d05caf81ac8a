"""A search: the winner, its score on unseen scenarios, and the trade-off front."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dosefind.core.wording import count, listed, percent, setting
from dosefind.planning.calibration.score import Score, Standing
from dosefind.planning.calibration.space import as_written, in_words
from dosefind.planning.calibration.tuning import Candidate, Tuning
from dosefind.report import plots
from dosefind.report.document import (
    Block,
    Callout,
    Document,
    Full,
    Heading,
    Paragraph,
    Plot,
    Sheets,
)
from dosefind.report.sections.calibrated import calibration_document
from dosefind.report.table import Cell, Table
from dosefind.report.views import comparison
from dosefind.report.views.simulation import scenario_sources

MAX_ROWS = 15
_HEADINGS = [comparison.TITLES[name] for name in Standing._fields]


def document(result: Tuning) -> Document:
    first = result.searched.designs[0]
    unseen = scenario_sources(result.held_out.designs[0])
    sources = [*scenario_sources(first), *(replace(each, role="Held out") for each in unseen)]
    seed = first.seed if result.seed is None else result.seed
    settings = [("Trials", f"{first.trials:,} in each scenario")] if first.trials else []
    return calibration_document("A tuned design", result, _blocks(result), sources, seed, settings)


def _blocks(result: Tuning) -> Iterator[Block]:
    aim, title = result.aim, "The best design"
    if aim.accuracy:
        title = f"{count(result.sample_size, 'patient')} reach {setting(aim.accuracy)} correct"
    yield Callout(title, [f"{in_words(result.best.settings)}.", _request(result)])
    yield _scores(result)
    if len(result.by_size) > 1:
        yield Heading("By sample size")
        yield _table(result, result.by_size, "sizes")
        yield Plot(
            "sample-size",
            lambda: plots.tuning.by_size(result),
            "Correct selection of the best design within the limits, at each sample size.",
        )
    if len(result.candidates) > len(result.by_size) or not aim.accuracy:
        yield Heading("The trade-off front")
        yield Paragraph(
            "No other design is both correct more often and treats fewer patients at overdoses."
        )
        # The front ignores the limit on selecting an overdose, so the winner may be off it.
        off = result.best not in result.front
        if off:
            yield Paragraph("The last row is the best within the limits, and is not on the front.")
        yield _table(result, [*result.front, *[result.best] * off], "front")
        yield Plot("front", lambda: plots.tuning.front(result), "Every design that was tried.")
    yield Full(lambda: _in_full(result))
    yield Sheets(lambda: [_sheet(result)])


def _request(result: Tuning) -> str:
    aim, limits = result.aim, []
    overdosed, selected = aim.limits(result.best)
    if overdosed is not None:
        limits.append(f"at most {overdosed:.3g} patients overdosed")
    if selected is not None:
        limits.append(f"an overdose selected in at most {setting(round(selected, 3))} of trials")
    whose = "" if aim.has_limits else ": by default, little more than for the design as given"
    error = max(candidate.score.standard_error for candidate in result.candidates)
    return (
        f"Of {count(len(result.candidates), 'design')} tried, with "
        f"{listed(limits)}{whose}. Each figure is "
        f"{'the mean over' if aim.goal == 'mean' else 'the worst of'} the scenarios, and is "
        + (f"simulated (standard error up to {percent(error)} a scenario)." if error else "exact.")
    )


def _cells(standing: Standing) -> list[Cell]:
    return list(map(comparison.written, Standing._fields, standing))


def _scores(result: Tuning) -> Table:
    rows: list[list[Cell]] = [
        [f"{len(each.given):,} {kind}", label, *_cells(Score.of(one).by(result.aim.goal))]
        for kind, each in (("searched", result.searched), ("held out", result.held_out))
        for label, one in zip(each.labels, each.designs, strict=True)
    ]
    note = (
        "The search never saw the held-out scenarios, so they are the fairer test. Compare designs "
        "within a set: one set may be harder than the other."
    )
    if result.seed is not None:
        note += " Those held out are random curves."
    return Table(["Scenarios", "Design", *_HEADINGS], rows, name="scores", notes=[note])


def _settings(candidate: Candidate) -> list[Cell]:
    values = candidate.settings.values()
    return [value if type(value) in (int, float, str) else as_written(value) for value in values]


def _table(result: Tuning, candidates: Sequence[Candidate], name: str) -> Table:
    """An even spread of them, and always the winner."""
    spread = set(np.linspace(0, len(candidates) - 1, MAX_ROWS).round().astype(int).tolist())
    shown = [each for i, each in enumerate(candidates) if i in spread or each is result.best]
    barred = [i for i, each in enumerate(shown) if not result.aim.allows(each)]
    notes = (
        [f"{len(shown)} of {len(candidates):,} are shown."] if len(shown) < len(candidates) else []
    )
    names = [key.rpartition(".")[2] for key in result.space.values]
    return Table(
        [*(names if len(set(names)) == len(names) else result.space.values), *_HEADINGS[:3], ""],
        [
            [
                *_settings(each),
                *_cells(result.aim.standing(each))[:3],
                "over limit" if i in barred else "",
            ]
            for i, each in enumerate(shown)
        ],
        name=name,
        highlight=[i for i, each in enumerate(shown) if each is result.best],
        muted=barred,
        notes=notes,
    )


def _in_full(result: Tuning) -> Iterator[Block]:
    yield Heading("The values tried")
    yield Table(
        ["Setting", "Values"],
        [
            [key, listed(map(as_written, each), most=200)]
            for key, each in result.space.values.items()
        ],
    )
    for title, each in (("searched", result.searched), ("held-out", result.held_out)):
        yield Heading(f"On the {title} scenarios")
        yield Paragraph(comparison.method(each), quiet=True)
        yield comparison.by_scenario(each)
        if each is result.searched or result.seed is None:
            yield replace(comparison.true_rates(each.designs[0]), name=f"{title} scenarios")


def _sheet(result: Tuning) -> Table:
    front = set(map(id, result.front))
    figures = [f"{name} ({kind})" for kind in ("mean", "worst") for name in _HEADINGS]
    rows = [
        _settings(each)
        + _cells(each.score.mean)
        + _cells(each.score.worst)
        + ["yes" if holds else "no" for holds in (result.aim.allows(each), id(each) in front)]
        for each in result.candidates
    ]
    header = [*result.space.values, *figures, "Within the limits", "On the front"]
    return Table(header, rows, name="designs", main=True)
