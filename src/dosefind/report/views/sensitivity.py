"""A sensitivity analysis as a document, and the short form of it for a meeting report."""

from collections.abc import Iterator, Sequence

import numpy as np

from dosefind.analysis.sensitivity.variants import Sensitivity, Variant
from dosefind.analysis.sensitivity.weights import Tip
from dosefind.analysis.warnings import RARE
from dosefind.core.wording import MISSING, count, fixed, listed, percent, setting
from dosefind.engine.advice import WAIT
from dosefind.report import plots
from dosefind.report.document import (
    Block,
    Bullets,
    Callout,
    Document,
    Heading,
    Paragraph,
    Plot,
    warning_boxes,
)
from dosefind.report.labels import dose_heading, dose_names, sentence
from dosefind.report.provenance import data_settings, data_sources, provenance
from dosefind.report.sections.advice import accounting
from dosefind.report.table import Cell, Table

KINDS = {
    "alone": "Each model alone",
    "left-out": "Each model left out",
    "combining": "Each way of combining",
    "prior": "Shifted priors and settings",
    "design": "Other designs",
    "outcome": "One outcome reversed",
}


def document(result: Sensitivity) -> Document:
    today, sources = result.today, data_sources(result.today.trial)
    settings = data_settings(today.trial, today.ladder)
    blocks: list[Block] = [
        accounting(today),
        _verdict(result),
        *warning_boxes(today.warnings),
        *_assumptions(result),
        *_outcomes(result),
        *_data_alone(result),
        *predictive_checks(result),
        provenance([today.design, *result.others], sources, settings=settings),
    ]
    return Document("Sensitivity of the advice", blocks, today.design.name, sources)


def _words(result: Sensitivity, variant: Variant) -> str:
    ladder = result.today.ladder
    if variant.advice == WAIT != variant.on_known:
        return f"wait (so far: {variant.on_known.in_words(ladder)})"
    return variant.advice.in_words(ladder)


def _split(result: Sensitivity) -> tuple[list[Variant], list[Variant]]:
    """The variants that alter an assumption, and those that alter an outcome."""
    outcomes = [variant for variant in result.variants if variant.kind == "outcome"]
    return [variant for variant in result.variants if variant.kind != "outcome"], outcomes


def _verdict(result: Sensitivity) -> Callout:
    lines = []
    kinds = "other models, priors and settings", "ways to reverse one outcome"
    for variants, kind in zip(_split(result), kinds, strict=True):
        changed = [_words(result, variant) for variant in variants if variant.changed]
        if changed:
            lines.append(
                f"Of the {kind} ({len(variants)} tried), {len(changed)} would change it, to: "
                f"{'; '.join(dict.fromkeys(changed))}."
            )
        elif variants:
            lines.append(f"None of the {kind} ({len(variants)} tried) would change it.")
    if result.today.advice == WAIT != result.base.on_known:
        lines.append('"So far" is the advice on the known outcomes, which is not to be acted on.')
    return Callout(f"Today's advice: {_words(result, result.base)}", lines)


def summary(result: Sensitivity) -> Table:
    """A row for each kind of variant, with those that change the advice."""
    rows: list[list[Cell]] = []
    for kind, heading in KINDS.items():
        variants = [variant for variant in result.variants if variant.kind == kind]
        names: dict[str, list[str]] = {}
        for variant in variants:
            if variant.changed:
                names.setdefault(_words(result, variant), []).append(variant.name)
        if variants:
            same = sum(not variant.changed for variant in variants)
            other = " ".join(
                f"{sentence(words)}: {'; '.join(each[:3])}"
                + (f"; and {len(each) - 3} more." if len(each) > 3 else ".")
                for words, each in names.items()
            )
            rows.append([heading, f"{same} of {len(variants)}", other or MISSING])
    return Table(
        ["Altered", "Same advice", "Other advice"],
        rows,
        "How much the advice rests on the assumptions, and on any one patient",
        name="sensitivity",
        right=[1],
    )


def _table(result: Sensitivity, variants: Sequence[Variant], name: str, first: str) -> Table:
    """Each one's advice, and its estimates at the dose that today's analysis points to."""
    today, dose = result.today, result.base.on_known.dose
    dose = today.expansion[-1].dose if today.trial.is_expanding else dose
    row = int(today.ladder.bottom[0]) if dose is None else today.ladder.rows[dose]
    shown, at = [result.base, *variants], f"At {today.ladder.labels[row]}"
    limit = today.design.limits.overdose
    return Table(
        [first, "Advice", "Changed", "Mean", "P(over)"],
        [
            [
                variant.name,
                sentence(_words(result, variant)),
                "yes" if variant.changed else "",
                percent(variant.means[row]),
                percent(variant.p_over[row], near=[limit]),
            ]
            for variant in shown
        ],
        name=name,
        groups=["", "", "", at, at],
        highlight=[place for place, variant in enumerate(shown) if variant.changed],
    )


def _assumptions(result: Sensitivity) -> Iterator[Block]:
    variants, _ = _split(result)
    if variants:
        yield Heading("Other models, priors and settings")
        yield _table(result, variants, "variants", "Analysis")
        if result.today.design.fits_curve:
            yield Plot(
                "variants",
                lambda: plots.sensitivity.variants_plot(result, variants),
                "The posterior mean DLT rate under each of the other models and priors.",
            )
    if result.skipped:
        yield Paragraph("These could not be analysed:")
        yield Bullets(result.skipped)
    if result.tipping:
        yield _tipping(result)


def _tipping(result: Sensitivity) -> Table:
    def cells(tip: Tip | None, own: float) -> list[Cell]:
        if tip is None:
            return ["never", ""]
        return [percent(tip.weight, near=[own]), sentence(tip.advice.in_words(result.today.ladder))]

    note = "The other models share the rest of the weight in their present proportions."
    if result.today.trial.accounting.pending:
        note += " This is the advice on what is known, before the rule on pending outcomes."
    return Table(
        ["Model", "Prior weight", "Weight", "Advice", "Weight", "Advice"],
        [
            [model, percent(own), *cells(below, own), *cells(above, own)]
            for model, own, below, above in result.tipping
        ],
        "The prior model weights at which the advice changes",
        name="tipping",
        groups=["", "", *["Changes below"] * 2, *["Changes above"] * 2],
        right=[2, 4],
        notes=[note],
    )


def _outcomes(result: Sensitivity) -> Iterator[Block]:
    _, variants = _split(result)
    if not variants:
        return
    yield Heading("One outcome reversed")
    yield _table(result, variants, "outcomes", "Outcome")
    deciding = list(dict.fromkeys(p for v in variants if v.changed for p in v.patients))
    if deciding:
        yield Paragraph(f"The advice turns on the outcomes of {listed(deciding, most=20)}.")


def _data_alone(result: Sensitivity) -> Iterator[Block]:
    if not result.checks:
        return
    today, curve = result.today, result.logistic.curve
    names, level = dose_names(today.ladder), setting(today.level)

    def between(lower: float, upper: float) -> str:
        return f"{percent(lower, 0)} to {percent(upper, 0)}"

    rows: list[list[Cell]] = []
    for check in result.checks:
        row = today.ladder.rows[check.dose]
        rows.append(
            [
                names[row],
                f"{check.dlts}/{check.evaluated}",
                percent(check.rate, 0),
                between(check.exact_lower, check.exact_upper),
                percent(check.beta_mean, 0),
                between(check.beta_lower, check.beta_upper),
                percent(curve[row] if curve else np.nan, 0),
                percent(check.model_mean, 0),
            ]
        )
    yield Heading("The data without the model")
    yield Table(
        [dose_heading(today.ladder), "DLTs", "Rate", level, "Mean", level, "Logistic", "Model"],
        rows,
        name="observed",
        groups=["", *["Observed"] * 3, *["Beta-binomial"] * 2, "", ""],
        right=range(8),
        notes=[
            "Observed rates have exact (Clopper-Pearson) intervals. The beta-binomial fits take "
            "each dose alone, from a uniform prior. Neither counts pending patients. "
            + result.logistic.note
        ],
    )
    yield Plot(
        "observed",
        lambda: plots.sensitivity.observed_plot(result),
        f"The model's curve beside the data alone. Every interval is at {level}.",
    )


def predictive_checks(result: Sensitivity) -> Iterator[Block]:
    """With its heading. A comparator has no curve to check."""
    today = result.today
    if not result.checks or not today.design.fits_curve:
        return
    names = dict(zip(today.ladder.doses, dose_names(today.ladder), strict=True))
    rare = [i for i, c in enumerate(result.checks) if min(c.p_as_few, c.p_as_many) < RARE]
    finding = "No count is surprising under the model. That does not show that the model is right:"
    if rare:
        doses = listed(today.ladder.label(result.checks[i].dose) for i in rare)
        finding = (
            f"The count is surprising under the model at {doses} (a tail under {setting(RARE)}). "
            "Check those data, and weigh the observed rates. The other counts prove nothing:"
        )
    yield Heading("Posterior predictive checks")
    yield Table(
        [dose_heading(today.ladder), "Patients", "Seen", "Expected", "As few", "As many"],
        [
            [
                names[check.dose],
                check.evaluated,
                check.dlts,
                fixed(check.expected_dlts, 1),
                *(percent(tail, near=[RARE]) for tail in (check.p_as_few, check.p_as_many)),
            ]
            for check in result.checks
        ],
        name="predictive",
        groups=["", "", "DLTs", "DLTs", "Probability of", "Probability of"],
        highlight=rare,
        right=[0],
    )
    outcomes = count(sum(check.evaluated for check in result.checks), "outcome")
    yield Paragraph(
        f"{finding} the model was fitted to the same {outcomes}, so only a gross misfit would "
        "show, and nothing here tests it at a dose that has not been given."
    )
