"""Examples small enough to work by hand: model weights, finite priors and a conjugate prior."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import log

import dosefind
from dosefind.verification.cases.case import (
    ALGEBRA,
    BY_RULE,
    UNIFORM,
    Case,
    column,
    curves,
    decision,
    design,
    evidence,
    exact,
    posterior,
    printed,
    summary,
)

FOUR = printed("Arithmetic", 4)
FIVE = printed("Arithmetic", 5)


def cases() -> Iterator[Case]:
    yield from _model_weights()
    yield from _ways_of_choosing()
    yield from _posterior_curves()
    yield from _conjugate()


def _model_weights() -> Iterator[Case]:
    low, high = curves([0.1], [0.4]), curves([0.2], [0.5])
    equal = design([low, high], 1)
    unequal = design([low | {"weight": 0.25}, high | {"weight": 0.75}], 1)
    basis = exact("Algebra: (0.9 + 0.6) / 2 and (0.8 + 0.5) / 2, times the prior weights")
    yield evidence(
        "Two finite priors, no DLT in 1: log evidences",
        basis,
        [log(0.75), log(0.65)],
        lambda: posterior(equal, "1N").log_evidence,
    )
    yield evidence(
        "Two finite priors: weights",
        basis,
        [15 / 28, 13 / 28],
        lambda: posterior(equal, "1N").weights,
    )
    yield evidence(
        "Two finite priors, prior weights 1:3: weights",
        basis,
        [5 / 18, 13 / 18],
        lambda: posterior(unequal, "1N").weights,
    )
    # 0.4583 was worked from the unrounded weights.
    yield summary(
        "Means 0.39 and 0.4846 under weights 5:13",
        FOUR,
        0.4583,
        lambda: dosefind.model_average(posterior(unequal, "1N").weights, [0.39, 0.4846]),
    )

    evidences, means = [0.09460, 0.10046], [[0.08, 0.20, 0.41593], [0.10167, 0.25258, 0.49333]]
    rounded = replace(
        FIVE, tolerance=1e-5, reason="Both the inputs and the answer have 5 decimals."
    )
    yield evidence(
        "Weights from evidences 0.09460 and 0.10046",
        FIVE,
        [0.48498, 0.51502],
        lambda: dosefind.model_weights(evidences),
    )
    yield summary(
        "Two curves averaged under those weights",
        rounded,
        [0.09116, 0.22708, 0.45579],
        lambda: dosefind.model_average(dosefind.model_weights(evidences), means),
    )
    # Weights that are not updated keep that average, whatever the outcomes.
    pair = [curves(means[0], weight=0.48498), curves(means[1], weight=0.51502)]
    fixed = design(pair, 3, select={"combine": "prior"}, limits={"max_step_up": False})
    yield decision("That average is nearest 25% at the second dose", "escalate 20", fixed, "1NNN")
    yield evidence(
        "Weights from evidences 0.30 and 0.20",
        ALGEBRA,
        [0.6, 0.4],
        lambda: dosefind.model_weights([0.3, 0.2]),
    )
    yield summary(
        "Means 0.20 and 0.50 under weights 7:3",
        ALGEBRA,
        0.29,
        lambda: dosefind.model_average([0.7, 0.3], [0.2, 0.5]),
    )

    apart = design([curves([0.1]), curves([0.4])], 1)

    def shown() -> list[float]:
        result = dosefind.recommend(apart)
        return [result.doses[0].mean, *(model.mean[0] for model in result.models)]

    def warned() -> str:
        found = [w for w in dosefind.recommend(apart).warnings if w.code == "models-disagree"]
        both = found and "10.0%" in found[0].message and "40.0%" in found[0].message
        return "a warning with both means" if both else "no such warning"

    yield summary("Models at 10% and 40%: the average, and each", ALGEBRA, [0.25, 0.1, 0.4], shown)
    yield Case(
        "decision", "Models at 10% and 40% disagree", BY_RULE, "a warning with both means", warned
    )


def _ways_of_choosing() -> Iterator[Case]:
    steep, flat = [0.25, 0.45, 0.60], [0.02, 0.10, 0.25]
    models, free = [curves(steep, weight=0.8), curves(flat, weight=0.2)], {"max_step_up": False}
    share = 0.8 * 0.75**6 / (0.8 * 0.75**6 + 0.2 * 0.98**6)
    basis = exact("Algebra: no DLT in 6 moves the prior odds 0.8:0.2 to 0.8 × 0.75⁶ : 0.2 × 0.98⁶")
    ways = {
        "prior": (0.8, "stay 10"),
        "average": (share, "escalate 20"),
        "select": (0, "escalate 40"),
    }
    for combine, (weight, advice) in ways.items():
        settings = design(models, 3, select={"combine": combine}, limits=free)
        means = [weight * a + (1 - weight) * b for a, b in zip(steep, flat, strict=True)]
        name = f'One trial under combine = "{combine}"'
        yield summary(f"{name}: means", basis, means, partial(column, "mean", settings, "1NNNNNN"))
        yield decision(f"{name}: the dose", advice, settings, "1NNNNNN")

    # The curves agree at 10 mg, so they stay equally likely. The means are 0.05, 0.17 and 0.25;
    # the only value inside the target interval is the 0.28 at 20 mg.
    pair, limits = curves([0.05, 0.06, 0.10], [0.05, 0.28, 0.40]), free | {"overdose": False}
    for rule, advice in {"closest": "escalate 40", "interval": "escalate 20"}.items():
        settings = design(pair, 3, select={"rule": rule}, limits=limits)
        yield decision(f'One posterior under rule = "{rule}"', advice, settings, "1NNN")


def _posterior_curves() -> Iterator[Case]:
    two = design(curves([0.1010, 0.2, 0.3576], [0.2315, 0.5, 0.7685]), 3)
    basis = exact("Algebra: 6 × 0.2² × 0.8² and 6 × 0.5⁴")
    yield Case(
        "likelihood",
        "Two curves, 2 DLTs in 4",
        basis,
        [0.1536, 0.375],
        lambda: [dosefind.likelihood(two, "2TTNN", curve) for curve in (0, 1)],
    )
    yield evidence(
        "Two curves: posterior masses",
        basis,
        [256 / 881, 625 / 881],
        lambda: posterior(two, "2TTNN").parameters[0]["masses"],
    )
    yield summary(
        "Two curves: means", FOUR, [0.1936, 0.4128, 0.6491], lambda: column("mean", two, "2TTNN")
    )

    rows = (
        [0.1111, 0.2, 0.3333],
        [0.1976, 0.3, 0.4273],
        [0.3034, 0.5, 0.6966],
        [0.4974, 0.6, 0.6946],
    )
    four = design(curves(*rows), 3)
    yield summary(
        "Four curves: means", ALGEBRA, [0.277375, 0.4, 0.53795], lambda: column("mean", four)
    )
    inverse = exact("Algebra: the smallest value whose cumulative probability reaches the level")
    yield summary(
        "Four curves: 50% intervals",
        inverse,
        [[0.1111, 0.2, 0.3333], [0.3034, 0.5, 0.6946]],
        lambda: [column(end, four, level=0.5) for end in ("lower", "upper")],
    )

    blrm = design({"type": "blrm", "reference_dose": 20, "mean": [-1, 0], "sd": [2, 1]}, 3)
    point, falling = [log(0.2 / 0.8), 0], "1TNN 2NNN 3TTN"
    yield Case(
        "likelihood",
        "BLRM curve at α = logit 0.2, β = 1",
        exact("Algebra: the odds double with the dose"),
        [1 / 9, 1 / 5, 1 / 3],
        lambda: dosefind.curve(blrm, point),
    )
    product = 3 * (1 / 9) * (8 / 9) ** 2 * 0.8**3 * 3 * (1 / 3) ** 2 * (2 / 3)
    yield Case(
        "likelihood",
        "BLRM with DLTs 1/3, 0/3, 2/3",
        ALGEBRA,
        product,
        lambda: dosefind.likelihood(blrm, falling, point),
    )
    yield Case(
        "data",
        "Falling observed rates are accepted",
        ALGEBRA,
        [1, 0, 2],
        lambda: column("dlts", blrm, falling),
    )


def _conjugate() -> Iterator[Case]:
    def shapes(outcomes: str | None) -> list[float]:
        found = posterior(UNIFORM, outcomes).parameters[0]
        return [*found["a"], *found["b"]]

    def predicted(size: int) -> list[float]:
        chances = posterior(UNIFORM, "1TNN").predictive(size)[0]
        return [*chances, sum(k * chance for k, chance in enumerate(chances)), chances[1:].sum()]

    counts = {"no patients": None, "1 in 3": "1TNN", "0 in 4": "1NNNN", "4 in 4": "1TTTT"}
    for (name, outcomes), expected in zip(
        counts.items(), ([1, 1], [2, 3], [1, 5], [5, 1]), strict=True
    ):
        yield summary(f"Beta(1, 1) after {name}", ALGEBRA, expected, partial(shapes, outcomes))
    yield Case(
        "likelihood",
        "1 DLT in 3 at p = 0.3",
        ALGEBRA,
        3 * 0.3 * 0.7**2,
        lambda: dosefind.likelihood(UNIFORM, "1TNN", 0.3),
    )
    yield evidence(
        "Beta(1, 1), 1 in 3: log evidence",
        exact("Algebra: B(2, 3) = 1/12"),
        log(1 / 12),
        lambda: posterior(UNIFORM, "1TNN").log_evidence,
    )
    tail = exact("Algebra: 0.7⁴ + 4 × 0.3 × 0.7³. The wrong tail is 0.3483")
    yield summary(
        "Beta(2, 3): P(p > 0.30)", tail, 0.6517, lambda: posterior(UNIFORM, "1TNN").above(0.3)
    )
    yield summary(
        "Beta(2, 3): P(under), P(target), P(over) as shown",
        tail,
        [0.1808, 0.1675, 0.6517],
        lambda: [column(name, UNIFORM, "1TNN")[0] for name in ("p_under", "p_target", "p_over")],
    )
    yield summary(
        "Beta(2, 3): mean and sd",
        ALGEBRA,
        [0.4, 0.2],
        lambda: [column(name, UNIFORM, "1TNN")[0] for name in ("mean", "sd")],
    )
    basis = exact("The beta-binomial: each count, their mean, then P(at least 1)")
    yield Case(
        "predictive",
        "Beta(2, 3): 2 more patients",
        basis,
        [0.4, 0.4, 0.2, 0.8, 0.6],
        lambda: predicted(2),
    )
    yield Case(
        "predictive",
        "Beta(2, 3): 3 more patients",
        basis,
        [k / 210 for k in (60, 72, 54, 24, 252, 150)],
        lambda: predicted(3),
    )

    def sampled() -> "dosefind.SampledProbability":
        return dosefind.sampled_probability(0.654, ess=10_000)

    name = "0.654 from an ESS of 10,000"
    yield Case("sampling", f"{name}: MCSE", FIVE, 0.00476, lambda: sampled().mcse)
    yield Case(
        "sampling",
        f"{name}: MCSE from 0.6517",
        printed(FIVE.source, 2),
        0.48,
        lambda: sampled().distance(0.6517),
    )
    yield Case(
        "sampling",
        f"{name}: against 0.70 and 0.653",
        BY_RULE,
        "stable, unstable",
        lambda: ", ".join("stable" if sampled().stable(c) else "unstable" for c in (0.70, 0.653)),
    )
