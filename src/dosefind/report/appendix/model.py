"""The model, its prior and its posterior, in enough detail to fit it again elsewhere."""

import re
from collections.abc import Iterator

from dosefind.core.endpoints import GRADED
from dosefind.core.wording import Number, count, percent, significant
from dosefind.design.design import Design
from dosefind.models.beta import Beta
from dosefind.models.crm import CRM
from dosefind.models.curves import Curves
from dosefind.report import plots
from dosefind.report.appendix.elicited import elicited
from dosefind.report.appendix.references import References
from dosefind.report.document import Block, Formula, Heading, Paragraph, Plot
from dosefind.report.labels import dose_cells, dose_heading, dose_names
from dosefind.report.sections import responses
from dosefind.report.sections.borrowing import history
from dosefind.report.sections.models import readable, statements
from dosefind.report.table import Cell, Table
from dosefind.rules.choice import describe_combining

MAX_CURVES = 60
MAX_PLOTTED = 8


def model(design: Design, references: References) -> Iterator[Block]:
    yield Heading("Model")
    yield Paragraph(
        "At dose d, p(d) is the probability of a DLT, n(d) is the number of patients whose outcome "
        "is known, and y(d) is the number of those who had a DLT."
    )
    if not design.fits_curve:
        yield from _comparator(design, references)
        yield from responses.model(design, references.cite)
        return
    yield Heading("Dose-toxicity model and prior", 2)
    yield from _statements(design, references)
    yield from _values_by_dose(design)
    yield from elicited(design)
    yield from history(design)
    yield from inference(design, references)
    yield from responses.model(design, references.cite)


def inference(design: Design, references: References) -> Iterator[Block]:
    yield Heading("Likelihood and posterior", 2)
    yield from _likelihood(design, references)
    if len(design.models) > 1:
        yield from _averaging(design, references)
    yield Paragraph(_computation(design))


def source_of(design: Design) -> str:
    """A comparator's."""
    return design.models[0].statement(design.ladder).source or "Storer (1989)"


def title_of(design: Design) -> str:
    """A comparator's, such that a citation in brackets can follow."""
    return re.sub(r" \((.*)\)", r", or \1", design.models[0].statement(design.ladder).title)


def _comparator(design: Design, references: References) -> Iterator[Block]:
    title = title_of(design)
    yield Paragraph(
        f"The method is the {title}{references.cite(source_of(design))}. It decides from these "
        "counts and fits no dose-toxicity curve. Where this appendix gives a posterior "
        "probability, it is that of a uniform prior, separately at each dose:"
    )
    yield Formula("p(d) | data ~ Beta(1 + y(d), 1 + n(d) − y(d))")


def _statements(design: Design, references: References) -> Iterator[Block]:
    if len(design.models) > 1:
        yield Paragraph(f"The design has {len(design.models)} models, each with a prior weight.")
    yield from statements(design, references.cite)
    yield Paragraph("Long numbers are rounded. The design, at the end, has their exact values.")
    if any("log" in each.statement(design.ladder).formula for each in design.models):
        yield Paragraph("Logarithms are natural, and logit p = log(p / (1 − p)).")


def _values_by_dose(design: Design) -> Iterator[Table]:
    """The settings that are too many for a sentence, or that belong beside their doses."""
    ladder, columns = design.ladder, list[tuple[str, str, tuple[float, ...]]]()
    for each in design.models:
        name = each.name if len(design.models) > 1 else ""
        if isinstance(each, CRM):
            columns.append(
                ("Skeleton s(d)" if name else "", name or "Skeleton s(d)", each.skeleton)
            )
        elif isinstance(each, Beta):
            by_dose = {"a": each.a, "b": each.b}.items()
            columns += [(name, key, values) for key, values in by_dose if len(values) > 1]
        elif isinstance(each, Curves):
            masses = each.masses or [1 / len(each.curves)] * len(each.curves)
            rows: list[list[Cell]] = [
                [number, significant(mass, 3), *curve]
                for number, (mass, curve) in enumerate(zip(masses, each.curves, strict=True), 1)
            ]
            rest = "The others are in the design file, at the end of this appendix."
            yield Table(
                ["Curve", "Mass", *dose_names(ladder)],
                rows[:MAX_CURVES],
                "The curves" + (f" of {name}" if name else ""),
                groups=["", "", *[dose_heading(ladder)] * len(ladder)],
                notes=[rest] if len(rows) > MAX_CURVES else [],
            )
    if columns:
        groups, names, values = zip(*columns, strict=True)
        shown = [[Number(v, readable(f"{v:.10g}")) for v in column] for column in values]
        yield Table(
            [dose_heading(ladder), *names],
            list(zip(dose_cells(ladder), *shown, strict=True)),
            "The settings of the prior at each dose",
            name="model",
            groups=["", *groups] if any(groups) else (),
            right=[0],
        )


def _likelihood(design: Design, references: References) -> Iterator[Block]:
    known = "L = ∏_{d} p(d)^{y(d)} (1 − p(d))^{n(d) − y(d)}"
    opening = "Outcomes are independent given the DLT rates. "
    if design.endpoint is GRADED:
        known = "L = ∏_{d} p(d)^{y(d)} (q(d) − p(d))^{m(d)} (1 − q(d))^{n(d) − y(d) − m(d)}"
        opening = (
            "At dose d, q(d) is the probability of at least a moderate event, and m(d) is the "
            "number of patients with a moderate event. Outcomes are independent given p and q. "
        )
    if design.contour:
        known = "L = ∏_{i} P(the known outcomes of patient i | d_{i})"
        opening = (
            "Patients are independent given the parameters. One whose DLT outcome or response is "
            "not known counts by the other outcome alone. "
        )
    if design.followup:
        yield Paragraph(
            f"{opening}Patients who are part-way through follow-up count in part"
            f"{references.cite('Cheung (2000)')}. {design.followup.describe()} With i running "
            "over those patients, the likelihood is"
        )
        yield Formula(known + " × ∏_{i} (1 − w_{i} p(d_{i}))")
        if design.followup.weight == "adaptive":
            yield Paragraph(
                "The z DLTs so far began on days t(1) ≤ ... ≤ t(z). With t(0) = 0 and t(z + 1) = "
                f"{design.followup.window:g}, and k of them on or before day u, the weight is"
            )
            yield Formula("w = (k + (u − t(k)) / (t(k + 1) − t(k))) / (z + 1)")
    else:
        yield Paragraph(f"{opening}The likelihood is")
        yield Formula(known)
    yield Paragraph(
        "After each cohort the posterior is found from the prior and all the trial's data so far, "
        "by Bayes' theorem. Patients count at the dose that they were given, whether or not "
        "it was the advised one."
    )


def _averaging(design: Design, references: References) -> Iterator[Block]:
    combine = design.select.combine
    yield Heading("Combining the models", 2)
    if combine != "prior":
        yield Paragraph(
            "Model j has prior weight π(j). Its marginal likelihood m(j) is the mean of L under "
            f"its own prior, and its posterior probability{references.cite('Yin (2009)')} is"
        )
        yield Formula("W(j) = π(j) m(j) / Σ_{k} π(k) m(k)")
    tie = " Of equally probable models it is the first listed." if combine == "select" else ""
    yield Paragraph(describe_combining(combine) + tie)
    if combine != "select":
        weight = "W(j)" if combine == "average" else "weight(j)"
        yield Formula(f"P(p(d) ≤ x | data) = Σ_{{j}} {weight} P(p(d) ≤ x | data, model j)")


def _computation(design: Design) -> str:
    if design.cost.monte_carlo:
        how = "by Monte Carlo integration with a fixed seed, so the same data give the same answer"
    elif design.prior.method == "exact":
        how = "in closed form"
    else:
        how = "by deterministic numerical integration, with no random numbers"
    return (
        f"The posterior is computed {how}. Each analysis estimates its own numerical error. A "
        "probability that cannot be told from a rule's cutoff is taken to lie on the cautious side."
    )


def priors_by_model(design: Design) -> Iterator[Block]:
    """What each of several models expects, and an ordinal model's other curve."""
    if design.endpoint is GRADED:
        either = design.prior.moderate
        rows = zip(dose_cells(design.ladder), either.mean, *either.interval(), strict=True)
        yield Table(
            [dose_heading(design.ladder), "Mean", "2.5%", "97.5%"],
            [[name, *map(percent, row)] for name, *row in rows],
            "The prior rate of at least a moderate event, DLTs included",
            name="prior moderate",
            right=[0],
        )
    if len(design.models) < 2:
        return
    prior, ladder = design.prior, design.ladder
    means = [prior.mean, *(fit.mean for fit in prior.fits)]
    yield Table(
        [dose_heading(ladder), "Combined", *(each.name for each in design.models)],
        [[name, *map(percent, row)] for name, *row in zip(dose_cells(ladder), *means, strict=True)],
        "The prior mean DLT rate under each model",
        name="prior by model",
        right=[0],
    )
    if len(design.models) <= MAX_PLOTTED:
        yield Plot(
            "prior-models",
            lambda: plots.protocol.prior_means(design),
            f"The prior mean DLT rate under each of the {count(len(design.models), 'model')}. The "
            f"target is {design.plan.target_in_words}.",
        )
