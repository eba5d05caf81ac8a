"""The evidence by dose. It ranks nothing, and picks out no dose."""

from collections.abc import Iterator
from functools import partial

from dosefind.analysis.evidence.result import Evidence, Outcomes
from dosefind.analysis.evidence.summaries import Proportion
from dosefind.core import lazy
from dosefind.core.wording import MISSING, Number, count, fixed, percent, setting
from dosefind.report.document import (
    Block,
    Document,
    Full,
    Paragraph,
    Plot,
    Sheets,
    warning_boxes,
)
from dosefind.report.labels import dose_cells, dose_heading
from dosefind.report.provenance import data_sources, provenance
from dosefind.report.sections.advice import reading_notes
from dosefind.report.table import Cell, Table

OUTCOMES = {
    "dlt": "DLT",
    "response": "Response",
    "grade_3": "Grade 3+",
    "reduced": "Reduced",
    "discontinued": "Discontinued",
}
MAX_PAIRS = 45


def document(result: Evidence) -> Document:
    sources = data_sources(result.trial)
    closing = provenance([result.design], sources, settings=settings(result))
    return Document(
        "Evidence by dose", [*blocks(result), closing], result.design.stated_name, sources
    )


def blocks(result: Evidence) -> list[Block]:
    trial = result.trial
    barred = [f"{result.ladder.label(r.dose)}: {r.barred}." for r in result.doses if r.barred]
    return [
        Paragraph(
            f"{count(trial.accounting.treated, 'patient')} at {count(len(result.doses), 'dose')}. "
            "This is the evidence; the choice of doses to carry forward is the team's.",
            lead=f"{trial.reading.source}:",
        ),
        *warning_boxes(result.warnings),
        _benefit_and_risk(result),
        *(Paragraph(text, lead="Barred.") for text in barred),
        Full(lambda: [_plot(result, None)]),
        *_tolerability(result),
        *_parts(result),
        *_comparisons(result),
        *_measures(result),
        *_relations(result),
        *(Paragraph(text, quiet=True) for text in result.not_shown),
        *reading_notes(trial),
        Sheets(lambda: [_sheet(result)]),
    ]


def settings(result: Evidence) -> list[tuple[str, str]]:
    day = result.trial.reading.as_of
    stated = [("Interval level", setting(result.level)), ("Margin", f"{result.margin:g}")]
    return [*stated, *([("As of", str(day))] if day else [])]


def _names(result: Evidence) -> dict[object, Cell]:
    return dict(zip(result.ladder.doses, dose_cells(result.ladder), strict=True))


def _shown(result: Evidence, *keys: str) -> list[str]:
    return [key for key in keys or OUTCOMES if getattr(result.doses[0], key)]


def _seen(found: Proportion) -> str:
    return f"{found.events}/{found.known}" + (f"+{found.unknown}" if found.unknown else "")


def _rate(found: Proportion) -> str:
    if found.rate is None or found.lower is None or found.upper is None:
        return MISSING
    return f"{percent(found.rate, 0)} ({100 * found.lower:.0f}–{100 * found.upper:.0f})"


def _amount(value: float | None) -> Number | None:
    """Three figures, or all those before the point."""
    if value is None:
        return None
    return Number(value, f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}")


def _benefit_and_risk(result: Evidence) -> Table:
    design, names, responds = result.design, _names(result), bool(result.doses[0].response)
    rows: list[list[Cell]] = [
        [
            names[row.dose],
            row.treated,
            _seen(row.dlt),
            percent(row.mean) if design.fits_curve or row.dlt.known else None,
            percent(row.p_over, near=[design.limits.overdose]),
            *((_seen(row.response), _rate(row.response)) if row.response else ()),
        ]
        for row in result.doses
    ]
    basis = "the design's model" if design.fits_curve else "that dose alone, with a uniform prior"
    notes = [
        f"2/9+1 is 2 of 9 known, and 1 pending or not evaluable. The mean and P(over), that the "
        f"DLT rate is above {setting(design.interval[1])}, come from {basis}."
        + (f" In brackets is an exact {setting(result.level)} interval." if responds else "")
    ]
    header = [dose_heading(result.ladder), "Treated", "Seen", "Mean", "P(over)"]
    return Table(
        [*header, *(["Seen", "Rate"] if responds else [])],
        rows,
        "Toxicity and response" if responds else "Toxicity",
        groups=["", "", *["DLT"] * 3, *(["Response"] * 2 if responds else [])],
        muted=[place for place, row in enumerate(result.doses) if row.barred],
        right=range(7),
        notes=notes,
    )


def _tolerability(result: Evidence) -> Iterator[Table]:
    if keys := _shown(result, "grade_3", "reduced", "discontinued"):
        names = _names(result)
        yield Table(
            [dose_heading(result.ladder), *["Seen", "Rate"] * len(keys)],
            [
                [names[row.dose], *(f(getattr(row, key)) for key in keys for f in (_seen, _rate))]
                for row in result.doses
            ],
            "Tolerability",
            groups=["", *(OUTCOMES[key] for key in keys for _ in range(2))],
            right=range(7),
        )


def _parts(result: Evidence) -> Iterator[Table]:
    names, keys = _names(result), _shown(result)
    rows: list[list[Cell]] = [
        [names[row.dose], part, *(_seen(getattr(own, key)) for key in keys)]
        for row in result.doses
        for part, own in row.parts.items()
    ]
    if rows:
        header = [dose_heading(result.ladder), "Part", *map(OUTCOMES.__getitem__, keys)]
        yield Table(header, rows, "The parts apart", name="parts", right=[0, *range(2, 7)])


def _comparisons(result: Evidence) -> Iterator[Block]:
    if not result.comparisons:
        return
    names, assessed = _names(result), {row.dose: row.response for row in result.doses}
    rows: list[list[Cell]] = [
        [
            names[pair.lower],
            names[pair.higher],
            " and ".join(f"{p.events}/{p.known}" for p in map(assessed.get, both) if p),
            percent(pair.probability, 0),
            None if pair.in_expansion is None else percent(pair.in_expansion, 0),
        ]
        for pair in result.comparisons
        for both in [(pair.lower, pair.higher)]
    ]
    header = ["Lower", "Higher", "Responses", "All patients", "Expansion alone"]
    columns = range(5 if any(row[4] for row in rows) else 4)
    notes = [
        "Each rate has a uniform prior of its own, which dominates where patients are few. Only "
        "expansion patients were randomised: others can differ between doses in more than the dose."
    ]
    notes += [f"Not shown: the first {len(rows) - MAX_PAIRS:,} pairs."] if rows[MAX_PAIRS:] else []
    points = f"{100 * result.margin:g} percentage points"
    caption = f"The probability that the lower dose keeps the response within {points}"
    yield Table(header, rows[-MAX_PAIRS:], caption, right=range(3), notes=notes).select(columns)
    yield Sheets(lambda: [Table(header, rows, name="comparisons")])


def _measures(result: Evidence) -> Iterator[Table]:
    names = _names(result)
    rows: list[list[Cell]] = [
        [
            name,
            names[row.dose],
            found.patients,
            _amount(found.geometric_mean),
            None if found.cv is None else percent(found.cv, 0),
            _amount(found.median),
            found.below_limit or None,
            found.missing or None,
        ]
        for name in result.doses[0].measures
        for row in result.doses
        for found in [row.measures[name]]
    ]
    if rows:
        header = ["Column", dose_heading(result.ladder), "Values", "Geometric mean", "CV", "Median"]
        note = "The CV is the geometric one. Both it and the mean need every value to be positive."
        if any(row[6] for row in rows):
            note += " Values below the limit are left out, which makes the figures too high."
        yield Table(
            [*header, "Below limit", "Missing"],
            rows,
            "Exposure and biomarkers",
            name="measures",
            right=[1],
            notes=[note],
        )


def _relations(result: Evidence) -> Iterator[Block]:
    if not result.relations:
        return
    yield Table(
        ["Exposure", "Outcome", "By thirds of exposure", "Odds ratio", "Interval", "P(rises)"],
        [
            [
                each.exposure,
                OUTCOMES[each.outcome],
                ", ".join(_seen(group.outcome) for group in each.groups),
                fixed(each.odds_ratio),
                f"{fixed(each.lower)}–{fixed(each.upper)}",
                percent(each.p_rises, 0),
            ]
            for each in result.relations
        ],
        "Outcomes against exposure, over all doses",
        name="relations",
        right=[4],
        notes=[
            f"The odds ratio is for twice the exposure, with a {setting(result.level)} credible "
            "interval. It is an association: patients who clear the drug faster can differ in "
            "other ways, and a logistic curve cannot show a plateau."
        ],
    )
    exposures = dict.fromkeys(each.exposure for each in result.relations)
    yield Full(lambda: [_plot(result, name) for name in exposures])


def _plot(result: Evidence, exposure: str | None) -> Plot:
    level = setting(result.level)
    if exposure is None:
        caption = f"The observed rates at each dose, with exact {level} intervals."
        return Plot("by-dose", partial(_draw, result, None), caption)
    caption = (
        f"Outcomes against {exposure}: a logistic curve with its {level} band, the observed rate "
        "in each third of the patients, and a tick for each patient."
    )
    return Plot(f"exposure {exposure}", partial(_draw, result, exposure), caption)


def _draw(result: Evidence, exposure: str | None) -> "lazy.Figure":
    from dosefind.report.plots import evidence

    if exposure is None:
        return evidence.by_dose_plot(result, {key: OUTCOMES[key] for key in _shown(result)})
    own = [each for each in result.relations if each.exposure == exposure]
    return evidence.exposure_plot(own, OUTCOMES)


def _sheet(result: Evidence) -> Table:
    """Every figure by dose, as a number in a column of its own."""
    names, keys = _names(result), _shown(result)
    figures = ("events", "known", "unknown", "rate", "lower", "upper")

    def cells(row: Outcomes) -> list[Cell]:
        return [getattr(getattr(row, key), figure) for key in keys for figure in figures]

    header = [dose_heading(result.ladder), "treated", "mean", "p_over", "barred"]
    header += [f"{key}_{figure}" for key in keys for figure in figures]
    header += [f"{name} {f}" for name in result.doses[0].measures for f in ("geometric mean", "cv")]
    rows: list[list[Cell]] = [
        [
            *(names[row.dose], row.treated, row.mean, row.p_over, row.barred),
            *cells(row),
            *(value for m in row.measures.values() for value in (m.geometric_mean, m.cv)),
        ]
        for row in result.doses
    ]
    return Table(header, rows, name="evidence", main=True)
