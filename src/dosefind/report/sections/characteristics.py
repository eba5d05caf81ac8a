"""Operating characteristics as tables and plots, for any document that shows them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from dosefind.core.wording import Number, count, fixed, percent, setting, significant
from dosefind.design.accrual import MONTH
from dosefind.design.calendar import overlaps, window_of
from dosefind.design.design import Design
from dosefind.planning.simulation import Characteristics, Simulation
from dosefind.report import plots
from dosefind.report.document import Block, Heading, Paragraph, Plot
from dosefind.report.labels import dose_cells, dose_heading, dose_names, sentence
from dosefind.report.sections import simulated_expansion
from dosefind.report.table import Cell, Table
from dosefind.simulation.metrics import DAY_LEVELS, REASONS, Metrics
from dosefind.simulation.truth import BANDS

MAX_SHOWN = 30
"""Scenarios in a table. Exported sheets hold them all."""
MAX_PLOTTED = 18

_REASONS = {
    "none-safe": "Every dose barred",
    "too-toxic": "Lowest too toxic",
    "enough": "Enough patients",
    "full": "Trial full",
}

Column = tuple[str, str, Callable[[Metrics], float], Callable[[float], Number]]
"""A group heading, a heading, the figure and how it is written."""
_MEAN = partial(fixed, digits=1)


def method(result: Simulation) -> str:
    """How the figures were found, and how far they can be trusted."""
    error = float(result.estimates.error.max())
    if result.trials is None:
        left_out = f", leaving out a probability of at most {significant(error)}" if error else ""
        timed = f" Durations come from {count(result.design.cost.trials, 'simulated trial')}."
        timed = timed if result.timed else ""
        return f"Exact: every course that the trial can take is added up{left_out}.{timed}"
    return (
        f"Monte Carlo: {count(result.trials, 'trial')} in each scenario, with seed {result.seed}. "
        f"The standard error of selecting any one dose is at most {100 * error:.2g} percentage "
        "points."
    )


def assumptions(result: Simulation) -> list[str]:
    """What the simulated trials assume beyond the rules."""
    design, accrual = result.design, result.design.accrual
    said = ["Every outcome of a cohort is known before the next cohort is dosed."]
    if overlaps(design):
        said = ["A cohort opens when its first patient arrives, unless the advice is to wait."]
    if accrual and result.timed:
        said += [f"The DLT window is {window_of(design):g} days.", accrual.describe_calendar()]
    if accrual and accrual.size_chances:
        said.append(accrual.describe_sizes())
    if not accrual or not accrual.loses_patients:
        return [*said, "Every patient is evaluable, and the advice is always followed."]
    replaced = "" if overlaps(design) else "Each is replaced in the same cohort. "
    return [*said, accrual.describe_losses(), f"{replaced}The advice is always followed."]


def _by_scenario(result: Simulation, columns: Sequence[Column], shown: int) -> list[list[Cell]]:
    return [
        [each.name, *(written(figure(each)) for _, _, figure, written in columns)]
        for each in result.scenarios[:shown]
    ]


def _table(
    result: Simulation, columns: Sequence[Column], caption: str, notes: Sequence[str] = ()
) -> Table:
    """A row for each scenario; then their mean, if some are left out, and the standard errors."""
    rows, found = _by_scenario(result, columns, MAX_SHOWN), result.estimates
    extra, mean = [], found.figures.map(lambda values: values.mean(axis=-1))
    if len(result.given) > MAX_SHOWN:
        extra.append((f"Mean of all {len(result.given):,}", mean))
    if found.standard_errors:
        largest = found.standard_errors.map(lambda values: values.max(axis=-1))
        extra.append(("Largest SE", largest))
    for name, figures in extra:
        # The standard error of a mean needs one more digit than the mean.
        finer: dict[object, Callable[[float], Number]] = {} if figures is mean else {_MEAN: fixed}
        cells = (finer.get(written, written)(figure(figures)) for _, _, figure, written in columns)
        rows.append([name, *cells])
    return Table(
        ["Scenario", *(heading for _, heading, _, _ in columns)],
        rows,
        caption,
        groups=["", *(group for group, _, _, _ in columns)],
        muted=[len(rows) - 1] if found.standard_errors else [],
        notes=[*notes, *(["SE: Monte Carlo standard error."] if found.standard_errors else [])],
    )


def _summary_columns(result: Simulation) -> list[Column]:
    columns: list[Column] = [
        ("Selection", "Correct", lambda f: float(f.correct), percent),
        ("Selection", "Overdose", lambda f: f.selected_by_band[2], percent),
        ("Selection", "No dose", lambda f: float(f.no_dose), percent),
        ("Patients", "All", lambda f: float(f.sample_size), _MEAN),
        ("Patients", "DLTs", lambda f: float(f.total_dlts), _MEAN),
        ("Above the MTD", "Mean", lambda f: float(f.patients_above_mtd), _MEAN),
        ("Above the MTD", "Over half", lambda f: float(f.most_above_mtd), percent),
    ]
    if len(result.design.ladder.drugs) > 1:  # Many combinations are about as near the target.
        columns.insert(1, ("Selection", "Target", lambda f: f.selected_by_band[1], percent))
    if result.timed:
        columns.append(("", "Months", lambda f: float(f.days) / MONTH, _MEAN))
    return columns


def _band_columns() -> list[Column]:
    def column(group: str, figure: str, band: int) -> Column:
        written = percent if figure == "selected_by_band" else _MEAN
        return group, sentence(BANDS[band]), lambda f: getattr(f, figure)[band], written

    groups = {"Selected": "selected", "Patients": "patients", "DLTs": "dlts"}
    return [column(g, f"{key}_by_band", band) for g, key in groups.items() for band in range(3)]


def _stopping_columns(result: Simulation) -> list[Column]:
    def column(index: int) -> Column:
        heading = _REASONS.get(REASONS[index], sentence(REASONS[index]))
        return "Stopped by", heading, lambda f: f.stopping[index], percent

    occurs = result.estimates.figures.stopping.any(axis=1)
    no_mtd: list[Column] = [
        ("MTD", "Not reached", lambda f: float(f.not_reached), percent),
        ("MTD", "Not established", lambda f: float(f.not_established), percent),
    ]
    return [
        *map(column, np.flatnonzero(occurs).tolist()),
        *([] if result.design.efficacy else no_mtd),
    ]


def summary_table(result: Simulation) -> Table:
    design = result.design
    notes = [
        f"{correct_in_words(design)} Overdose: a true rate above "
        f"{setting(design.interval[1])}. Above the MTD: the mean number of patients treated there, "
        "and the probability that this is more than half of them."
    ]
    if len(design.ladder.drugs) > 1:
        notes.append("Target: any combination whose true rate is in the target interval.")
    return _table(result, _summary_columns(result), "Summary", notes)


def _response_columns() -> list[Column]:
    def column(group: str, heading: str, figure: str, written: Callable[[float], Number]) -> Column:
        return group, heading, lambda figures: float(getattr(figures, figure)), written

    return [
        column("Selection", "Best dose", "correct", percent),
        column("Selection", "Futile dose", "selected_futile", percent),
        column("Selection", "Futility stop", "stopped_futile", percent),
        column("Patients", "Responses", "total_responses", _MEAN),
        column("Patients", "On futile doses", "patients_on_futile", _MEAN),
    ]


def response_tables(result: Simulation) -> Iterator[Table]:
    if efficacy := result.design.efficacy:
        note = f"A futile dose has a true response rate below {setting(efficacy.at_least)}."
        yield _table(result, _response_columns(), "Responses", [note])


def correct_in_words(design: Design) -> str:
    """What a correct selection is: `Correct: ...`."""
    if design.efficacy:
        return (
            "Correct: the best dose is selected, or no dose if there is none. It has the highest "
            f"true utility of those with a DLT rate of at most {setting(design.dlt_limit)} and a "
            f"response rate of at least {setting(design.efficacy.at_least)}."
        )
    return (
        f"Correct: the dose whose true rate is nearest {design.plan.target_in_words} (the true "
        "MTD) is selected, or no dose if all are overdoses."
    )


def band_table(result: Simulation) -> Table:
    low, high = map(setting, result.design.interval)
    note = f"Under: a true DLT rate up to {low}. Target: above that, up to {high}. Over: the rest."
    return _table(result, _band_columns(), "By the true DLT rate of the dose", [note])


def stopping_table(result: Simulation) -> Table:
    note = (
        "MTD not reached: a dose is selected, but its estimate is under the target interval and no "
        "DLT was seen above it. Not established: a model selects any other dose on too few known "
        "outcomes."
    )
    return _table(
        result,
        _stopping_columns(result),
        "Why the trial stops",
        [] if result.design.efficacy else [note],
    )


def size_table(result: Simulation) -> Table:
    """The distribution of the sample size and, in calendar time, of the duration."""
    levels = ["Mean", *(f"{100 * level:g}th centile" for level in DAY_LEVELS)]
    timed = result.timed

    def row(each: Characteristics) -> list[Cell]:
        days = [] if each.day_quantiles is None else [float(each.days), *each.day_quantiles]
        sizes, months = map(each.size_quantile, DAY_LEVELS), (_MEAN(d / MONTH) for d in days)
        return [each.name, _MEAN(float(each.sample_size)), *sizes, *months]

    return Table(
        ["Scenario", *levels * (1 + timed)],
        [row(each) for each in result.scenarios[:MAX_SHOWN]],
        "Sample size and duration" if timed else "Sample size",
        groups=["", *["Patients"] * len(levels), *(["Months"] * len(levels) if timed else [])],
        notes=["Months run from the first dose until the last outcome is known."] if timed else [],
    )


def _among_patients(result: Simulation) -> dict[str, str]:
    """The figures that count some of the patients at each dose, with their names."""
    design, found = result.design, {}
    if design.backfill:
        found["backfill"] = "Of them, backfilled"
    if design.accrual and design.accrual.loses_patients:
        found["not_evaluable"] = "Of them, no outcome"
    return found


def by_dose_table(result: Simulation) -> Table:
    """The table of the papers: a few rows for each scenario, and a column for each dose."""
    ladder, rows = result.design.ladder, list[Sequence[Cell]]()
    among = _among_patients(result)
    used = {"moderate": "True moderate rate"} if result.design.uses_grades else {}
    used |= {"response": "True response rate"} if result.design.uses_responses else {}
    firsts = []
    for each in result.scenarios[:MAX_SHOWN]:
        truth = [
            Number(rate, ("*" if dose in each.right else "") + f"{100 * rate:.3g}%")
            for dose, rate in zip(ladder.doses, each.truth, strict=True)
        ]
        firsts.append(len(rows))
        utility = each.benefit.truth_utility if each.benefit else ()
        digits = 2 if result.design.contour else 1
        rows += [
            [each.name, *truth, None],
            *(
                [name, *(Number(r, f"{100 * r:.3g}%") for r in each.further_truth[key]), None]
                for key, name in used.items()
            ),
            *([["True utility", *(fixed(u, digits) for u in utility), None]] if utility else []),
            ["Selected", *map(percent, each.selected), percent(float(each.no_dose))],
            ["Patients", *map(_MEAN, each.patients), None],
            *([name, *map(_MEAN, getattr(each, key)), None] for key, name in among.items()),
            ["DLTs", *map(fixed, each.dlts), None],
        ]
        rows += [] if each.responses is None else [["Responses", *map(fixed, each.responses), None]]
    right = "best dose" if result.design.efficacy else "true MTD"
    note = f"The first row of each scenario gives its true DLT rates; * marks the {right}."
    if result.design.uses_grades:
        note += " A moderate event is grade 2 or more, and no DLT."
    if len(result.given) > MAX_SHOWN:
        note += f" These are the first {MAX_SHOWN} scenarios; a .csv or .xlsx report has them all."
    return Table(
        [dose_heading(ladder), *dose_names(ladder), "No dose"],
        rows,
        "Selection, and mean patients and DLTs, by dose",
        highlight=firsts,
        notes=[note],
    )


def selection_plot(result: Simulation) -> Plot:
    return Plot(
        "selection",
        lambda: plots.characteristics.selection(result, MAX_PLOTTED),
        "The probability of selecting each dose" + _first(result),
    )


def allocation_plot(result: Simulation) -> Plot:
    return Plot(
        "allocation",
        lambda: plots.characteristics.allocation(result, MAX_PLOTTED),
        "The mean number of patients at each dose, and of those with a DLT" + _first(result),
    )


def size_plot(result: Simulation) -> Plot:
    return Plot(
        "sample-size",
        lambda: plots.characteristics.sample_size(result, MAX_PLOTTED),
        "The distribution of the sample size" + _first(result),
    )


def _first(result: Simulation) -> str:
    more = len(result.given) > MAX_PLOTTED
    return f", in the first {MAX_PLOTTED} scenarios." if more else ", by scenario."


def blocks(result: Simulation) -> Iterator[Block]:
    """Every table and plot, under headings of level 2."""
    yield Paragraph(" ".join([method(result), *assumptions(result)]))
    yield summary_table(result)
    yield from response_tables(result)
    yield Heading("Selection and allocation", 2)
    yield selection_plot(result)
    yield allocation_plot(result)
    yield by_dose_table(result)
    yield band_table(result)
    yield Heading("Stopping", 2)
    yield stopping_table(result)
    yield size_table(result)
    if (result.estimates.sizes.max(axis=0) < 0.99).any():
        yield size_plot(result)
    yield from simulated_expansion.blocks(result)


def tables_first(found: Iterable[Block]) -> Iterator[Block]:
    """Under each heading, since a page-high plot would leave the page before it empty."""
    for _, run in groupby(found, lambda block: isinstance(block, Heading)):
        yield from sorted(run, key=lambda block: isinstance(block, Plot))


def sheets(result: Simulation) -> Iterator[Table]:
    """Every figure of every scenario, with its standard error, in rows for a spreadsheet."""
    yield _dose_sheet(result)
    columns = [*_summary_columns(result), *_band_columns(), *_stopping_columns(result)]
    columns += _response_columns()[1:] if result.design.efficacy else []
    header = [": ".join(filter(None, column[:2])) for column in columns]
    rows = _by_scenario(result, columns, len(result.given))
    for row, each in zip(rows, result.scenarios, strict=True):
        if errors := each.standard_errors:
            row += [written(figure(errors)) for _, _, figure, written in columns]
    header += [f"{name} (SE)" for name in header if result.trials]
    yield Table(["Scenario", *header], rows, method(result), "scenarios")
    sizes: list[list[Cell]] = [
        [each.name, patients, percent(each.sizes[patients])]
        for each in result.scenarios
        for patients in np.flatnonzero(each.sizes).tolist()
    ]
    yield Table(["Scenario", "Patients", "Probability"], sizes, name="sample size")
    yield from simulated_expansion.sheets(result)


def _dose_sheet(result: Simulation) -> Table:
    def cells(figures: Metrics | None, row: int | None) -> list[Cell]:
        if figures is None:
            return []
        if row is None:
            return [percent(float(figures.no_dose)), *[None] * len(counted)]
        return [percent(figures.selected[row]), *(getattr(figures, key)[row] for key in counted)]

    counted = {"patients": "Patients", "dlts": "DLTs"} | _among_patients(result)
    ladder, rows = result.design.ladder, list[Sequence[Cell]]()
    doses = dose_cells(ladder)
    of_responses = ["True response rate", "True utility", "Best dose", "Responses"]
    of_responses = of_responses if result.design.efficacy else []
    for each in result.scenarios:
        for row, dose in enumerate(ladder.doses):
            is_mtd = "yes" if dose in each.mtd else "no"
            facts: list[Cell] = [percent(each.truth[row]), each.bands[row], is_mtd]
            found = [*cells(each, row), *cells(each.standard_errors, row)]
            if (true := each.benefit) and each.responses is not None:
                is_best = "yes" if dose in true.best_dose else "no"
                found += [
                    percent(each.further_truth["response"][row]),
                    true.truth_utility[row],
                    is_best,
                    each.responses[row],
                ]
            rows.append([each.name, doses[row], *facts, *found])
        found = [*cells(each, None), *cells(each.standard_errors, None)]
        rows.append([each.name, "No dose", None, None, None, *found, *[None] * len(of_responses)])
    names = ["Selected", *counted.values()]
    names += [f"{name} (SE)" for name in names if result.trials]
    header = [
        "Scenario",
        dose_heading(ladder),
        "True DLT rate",
        "Band",
        "True MTD",
        *names,
        *of_responses,
    ]
    return Table(header, rows, method(result), "doses", main=True)
