"""The posterior dose by dose, and where each dose and the trial stand under the rules."""

from collections.abc import Iterator
from dataclasses import replace

from dosefind.analysis.recommendation import DoseRow, Recommendation
from dosefind.core.wording import Number, listed, percent, setting, significant
from dosefind.policies.policy import Exclusion
from dosefind.report.document import Block, Facts, Heading, Paragraph
from dosefind.report.labels import dose_cells, dose_heading, dose_names, rule_title, sentence
from dosefind.report.table import Bar, Cell, Table


def advised_rows(result: Recommendation) -> list[int]:
    return [] if result.dose is None else [result.ladder.rows[result.dose]]


def barred_by(result: Recommendation, row: DoseRow) -> str:
    """The first rule that bars the dose, if any does."""
    return rule_title(result.policy, row.excluded_by[0]) if row.excluded_by else ""


def short_table(result: Recommendation) -> Table:
    """Eighty columns wide, for the terminal and notebooks."""
    rows: list[list[Cell]] = []
    for name, row in zip(dose_cells(result.ladder), result.doses, strict=True):
        seen = f"{row.dlts}/{row.evaluated}" if row.evaluated or row.pending else ""
        rows.append(
            [
                name,
                seen + (f"+{row.pending}" if row.pending else ""),
                _rate(result, row.estimate),
                _range(row.lower, row.upper),
                *_intervals(result, row)[1:],
                barred_by(result, row),
            ]
        )
    header = [dose_heading(result.ladder), "DLTs", _estimate_name(result)]
    header += [f"{setting(result.level)} CrI", "Target", "Over", "", "Barred by"]
    pending = " +n is pending." if any(row.pending for row in result.doses) else ""
    return Table(
        header,
        rows,
        highlight=advised_rows(result),
        muted=barred_rows(result),
        groups=["", "", *["DLT rate"] * 2, *["Probability"] * 3, ""],
        right=[0, 1, 3],
        notes=[f"{_target_note(result)} CrI: credible interval.{pending}", *standing(result)],
    )


def by_dose(result: Recommendation) -> Table:
    plugin = result.design.select.estimate == "plugin"
    rows = [
        [
            name,
            row.evaluated,
            row.dlts,
            *([_rate(result, row.estimate)] if plugin else []),
            _rate(result, row.mean),
            *map(percent, (row.median, row.lower, row.upper)),
            *_intervals(result, row),
            "yes" if row.eligible else "no",
        ]
        for name, row in zip(dose_cells(result.ladder), result.doses, strict=True)
    ]
    tail = (1 - result.level) / 2
    rates = [*(["Plug-in"] if plugin else []), "Mean", "Median", setting(tail), setting(1 - tail)]
    chances = ["Under", "Target", "Over", ""]
    table = Table(
        [dose_heading(result.ladder), "Known", "DLTs", *rates, *chances, "Allowed"],
        rows,
        name="doses",
        main=True,
        groups=["", *["Outcomes"] * 2, *["DLT rate"] * len(rates), *["Probability"] * 4, ""],
        highlight=advised_rows(result),
        muted=barred_rows(result),
        right=[0],
        notes=[
            f"{_target_note(result)} The two percentiles bound the {setting(result.level)} "
            "credible interval at each dose by itself.",
            *_unknown(result),
            *standing(result),
        ],
    )
    if result.trial.is_expanding:  # The expansion's own table says which doses go on.
        return replace(table.select(range(len(table.header) - 1)), muted=())
    return table


def _unknown(result: Recommendation) -> Iterator[str]:
    """A note on the patients whom the column of known outcomes leaves out."""
    rows = list(zip(result.ladder.labels, result.doses, strict=True))
    where = {
        "Pending": [f"{row.pending:,} at {label}" for label, row in rows if row.pending],
        "Off study": [f"{row.off_study:,} at {label}" for label, row in rows if row.off_study],
    }
    if said := [f"{state}: {listed(doses)}." for state, doses in where.items() if doses]:
        counted = "them in part" if result.design.followup else "none of them"
        yield f"{' '.join(said)} The estimates count {counted}."


def further_tables(result: Recommendation) -> Iterator[Table]:
    """What follows the table by dose: moderate events, and any candidate amounts."""
    ladder, limit = result.ladder, result.design.limits.moderate
    if result.doses[0].moderate_mean is not None:
        rows: list[list[Cell]] = [
            [
                name,
                f"{row.dlts + (row.moderates or 0)}/{row.evaluated}" if row.evaluated else "",
                percent(row.moderate_mean or 0),
                *([percent(row.p_moderate_over or 0, near=[limit.probability])] if limit else []),
            ]
            for name, row in zip(dose_cells(ladder), result.doses, strict=True)
        ]
        header = [dose_heading(ladder), "Seen", "Mean rate"]
        header += [f"P(rate above {setting(limit.above)})"] if limit else []
        caption = "At least a moderate event: grade 2 or more, or a DLT"
        yield Table(header, rows, caption, "moderate", highlight=advised_rows(result), right=[0, 1])
    if result.candidates:
        rows = [
            [
                f"{each.dose:.10g}",
                percent(each.mean),
                _range(each.lower, each.upper),
                percent(each.p_target),
                percent(each.p_over, near=[result.design.limits.overdose]),
                "yes" if each.allowed else "no",
            ]
            for each in result.candidates
        ]
        header = [dose_heading(ladder), "Mean", f"{setting(result.level)} CrI", "Target", "Over"]
        note = "No amount is allowed unless there is a next cohort."
        if result.highest_amount:
            note = f"The rules allow up to {ladder.label(result.highest_amount)}."
        groups = ["", *["DLT rate"] * 2, *["Probability"] * 2, ""]
        yield Table(
            [*header, "Allowed"], rows, "Candidate doses", "candidates",
            groups=groups, right=[0, 2], notes=[note],
        )  # fmt: skip


def barred(result: Recommendation) -> Iterator[Block]:
    doses: dict[Exclusion, list[int]] = {}
    for index, exclusions in enumerate(result.explanation.exclusions):
        for exclusion in exclusions:
            doses.setdefault(exclusion, []).append(index)
    keys = [key for key, _ in doses]
    rows = [
        [
            _span(result, doses[each]),
            rule_title(result.policy, each.key),
            f"{sentence(each.reason)}.",
        ]
        for each in sorted(doses, key=lambda each: keys.index(each.key))
    ]
    yield Heading("Why doses are barred")
    if not rows:
        yield Paragraph("No rule bars any dose.")
        return
    yield Table(
        [dose_heading(result.ladder), "Rule", "Reason"], rows, name="barred", notes=standing(result)
    )


def stopping_rules(result: Recommendation) -> Iterator[Block]:
    yield Heading("Stopping rules")
    rows = [
        [stop.rule, f"{sentence(stop.present)}.", "yes" if stop.met else "no"]
        for stop in result.explanation.stops
    ]
    if not rows:
        yield Paragraph("The design has none, so it stops only if every dose is barred.")
        return
    met = [index for index, stop in enumerate(result.explanation.stops) if stop.met]
    waits = met and result.action == "wait"
    notes = ["A stop stands only if no pending outcome could change it."] if waits else []
    yield Table(["Rule", "Now", "Met"], rows, name="stopping", highlight=met, notes=notes)


def numerics(result: Recommendation) -> Iterator[Block]:
    method, error, margin = result.numerics
    verdict = (
        "The margin exceeds the error, so the arithmetic cannot have changed the decision."
        if result.decision.stable
        else "The margin is within the error, so the more cautious side was taken."
    )
    yield Heading("Numerical error and margin")
    yield Facts(
        [
            ("Method", method.replace("-", " ")),
            ("Error", f"{significant(error)}: the estimated largest, in any mean or probability"),
            ("Margin", f"{significant(margin)}: the least change in one that alters the decision"),
        ]
    )
    yield Paragraph(f"{verdict} Neither figure says whether the model is right.")


def standing(result: Recommendation) -> list[str]:
    """What a bar means where there is no next cohort yet, or none at all."""
    if result.action == "wait":
        return ["Doses are barred on the outcomes known now."]
    if result.action == "stop" and result.dose is not None and barred_rows(result):
        return ["Doses are barred as they would be for a further cohort."]
    return []


def _range(lower: float, upper: float) -> str:
    low, high = percent(lower, 0).text, percent(upper, 0).text
    return high if low == high else f"{low[:-1]}–{high}"


def _span(result: Recommendation, rows: list[int]) -> str:
    names = [*map(dose_names(result.ladder).__getitem__, rows)]
    unbroken = (
        len(result.ladder.drugs) == 1 and len(rows) > 2 and rows[-1] - rows[0] + 1 == len(rows)
    )
    return f"{names[0]} to {names[-1]}" if unbroken else ", ".join(names)


def barred_rows(result: Recommendation) -> list[int]:
    return [index for index, row in enumerate(result.doses) if not row.eligible]


def _estimate_name(result: Recommendation) -> str:
    return {"mean": "Mean", "median": "Median", "plugin": "Plug-in"}[result.design.select.estimate]


def _rate(result: Recommendation, value: float) -> Number:
    return percent(value, near=[result.design.target, *result.design.interval])


def _intervals(result: Recommendation, row: DoseRow) -> list[Cell]:
    limits, stop = result.design.limits, result.design.stop
    return [
        percent(row.p_under),
        percent(row.p_target, near=[enough.p_target for enough in stop.enough]),
        percent(row.p_over, near=[limits.overdose, limits.hold_above]),
        Bar(row.p_under, row.p_target, row.p_over),
    ]


def _target_note(result: Recommendation) -> str:
    low, high = map(setting, result.design.interval)
    return f"On target is a DLT rate above {low} and at most {high}."
