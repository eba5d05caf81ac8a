"""The expansion's boundary and each dose's action, worked out again in exact fractions."""

from bisect import bisect_right
from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate
from math import comb

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.ladder import amounts_of
from dosefind.engine.expansion import ExpansionDose
from dosefind.verification.check import Basis, VerificationCheck

_BOUNDARY = Basis("Binomial tails and the chance of every path, in exact integer arithmetic")
_RULES = Basis("The expansion's rules, applied afresh to the patients' records")


def restated_boundary(patients: int, acceptable: float, false_stop: float) -> list[int]:
    """For 0, 1, ... patients: the fewest DLTs that cross, or one more than there are patients."""
    p, limit = Fraction(str(acceptable)), Fraction(str(false_stop))
    yes, no, scale = p.numerator, p.denominator - p.numerator, p.denominator
    # Every probability is an integer over scale ** patients. tails[n][k] is P(at most k are clear).
    tails = [
        list(
            accumulate(
                comb(n, k) * yes ** (n - k) * no**k * scale ** (patients - n) for k in range(n + 1)
            )
        )
        for n in range(patients + 1)
    ]

    def boundary(level: int) -> list[int]:
        return [n + 1 - bisect_right(tail, level) for n, tail in enumerate(tails)]

    def chance(level: int) -> Fraction:
        going = [1]
        for least in boundary(level)[1:]:
            going = [a * no + b * yes for a, b in zip([*going, 0], [0, *going], strict=True)][
                :least
            ]
        return 1 - Fraction(sum(going), scale**patients)

    levels = sorted({0, *(each for tail in tails for each in tail)})
    return boundary(levels[bisect_right(levels, limit, key=chance) - 1])


def check_expansion(result: Recommendation) -> Iterator[VerificationCheck]:
    rule, doses = result.design.expansion, result.expansion
    if rule is None or not doses:
        return
    acceptable = rule.toxicity.acceptable or result.design.target
    stop_at = restated_boundary(rule.patients, acceptable, rule.toxicity.false_stop)
    yield _BOUNDARY.numbers("decision", "The toxicity boundary", stop_at[1:], rule.boundary.stop_at)

    def counts(dose: ExpansionDose) -> list[int]:
        own = [r for r in result.trial.records if r.expansion and r.dose == dose.dose]
        return [sum(getattr(r, name) for r in own) for name in ("evaluated", "dlts", "pending")]

    def crosses(known: int, dlts: int) -> bool | None:
        """None past the planned patients, where the boundary has no entry."""
        return dlts >= stop_at[known] if known < len(stop_at) else None

    labels = [result.ladder.label(dose.dose) for dose in doses]
    shown = [[dose.evaluated, dose.dlts, dose.pending] for dose in doses]
    yield _RULES.numbers(
        "data", "The expansion's patients", [*map(counts, doses)], shown, labels=labels
    )
    for dose, label in zip(doses, labels, strict=True):
        known, dlts, pending = counts(dose)
        lower = (other for other in doses if _at_most(other, dose))
        safe = result.verdict.trace.eligible[result.ladder.rows[dose.dose], 0]
        barred = result.trial.is_expanding and not safe
        if barred or any(crosses(*counts(other)[:2]) for other in lower):
            expected = ["pause"]
        else:
            could_cross = pending and crosses(known + pending, dlts + pending)
            done = "wait" if pending else "complete"
            expected = [done if known + pending >= rule.patients or could_cross else "continue"]
            # These pauses rest on more than today's counts: the escalation, or the dates.
            dated = any(record.start for record in result.trial.records if record.expansion)
            on_counts = dose.cause in ("boundary", "lower-dose") and known <= rule.patients
            expected += ["pause"] if dose.action == "pause" and (dated or not on_counts) else []
        name = f"The expansion at {label}"
        yield _RULES.words(
            "decision", name, " or ".join(expected), dose.action, dose.action in expected
        )


def _at_most(lower: ExpansionDose, higher: ExpansionDose) -> bool:
    return all(a <= b for a, b in zip(amounts_of(lower.dose), amounts_of(higher.dose), strict=True))
