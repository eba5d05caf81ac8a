"""BOIN12 again, in plain loops over one trial's records (Lin and others 2020)."""

from collections.abc import Iterator
from math import log

import numpy as np

from dosefind.policies.boin12 import BOIN12
from dosefind.verification.check import Basis, VerificationCheck
from dosefind.verification.subject import Subject

_SOURCE = "The published definition of the BOIN12 design, applied afresh"


def _boundary(low: float, high: float) -> float:
    return log((1 - low) / (1 - high)) / log(high * (1 - low) / (low * (1 - high)))


class _Published:
    def __init__(self, subject: Subject, settings: BOIN12) -> None:
        from scipy.stats import beta

        design, responses = subject.design, subject.responses
        assert design.efficacy
        assert responses
        self.settings, self.limit = settings, design.target
        self.n, self.y = subject.patients.evaluated, subject.patients.dlts
        self.given = np.add(self.n, subject.patients.pending)
        u, least = design.efficacy.utility, design.efficacy.at_least

        def worth(p: float, r: float, both: float) -> float:
            alone = u.response * (r - both) + u.dlt * (p - both)
            return (alone + u.both * both + u.neither * (1 - p - r + both)) / 100

        benchmark = (1 + worth(self.limit, least, self.limit * least)) / 2
        self.desirability, self.utility, self.safe, self.admissible = [], [], list[bool](), []
        for row, (n, y) in enumerate(zip(self.n, self.y, strict=True)):
            assessed, r = responses.patients.evaluated[row], responses.patients.dlts[row]
            size, rates = min(n, assessed), (y / max(n, 1), r / max(assessed, 1))
            both = min(max(subject.patients.both[row] / max(size, 1), sum(rates) - 1), *rates)
            x = size * worth(*rates, both)
            self.desirability.append(float(beta.sf(benchmark, 1 + x, 1 + size - x)))
            self.utility.append(100 * (x + 1) / (size + 2))
            toxic = n > 0 and beta.sf(self.limit, 1 + y, 1 + n - y) > (design.limits.eliminate or 1)
            if row == 0 and (rule := design.stop.too_toxic) and n >= 3:
                toxic |= beta.sf(rule.above or self.limit, 1 + y, 1 + n - y) > rule.probability
            self.safe.append(not toxic and all(self.safe))
            futile = beta.cdf(least, 1 + r, 1 + assessed - r) > (design.efficacy.futile or 1)
            self.admissible.append(self.safe[row] and not (assessed and futile))

    def next_row(self, d: int) -> int | None:
        settings, n, y, limit = self.settings, self.n[d], self.y[d], self.limit
        low = _boundary(settings.p_saf or 0.6 * limit, limit)
        high = _boundary(limit, settings.p_tox or 1.4 * limit)
        rows = [row for row, admissible in enumerate(self.admissible) if admissible]
        falls = n and y / n >= high and not (settings.stay_on_1_of_3 and (n, y) == (3, 1))
        if falls or not self.safe[max(d - 1, 0)]:
            return max((row for row in rows if row < max(d, 1)), default=None)
        if n >= (settings.n_explore or np.inf) and {d, d + 1} <= {*rows} and not self.given[d + 1]:
            return d + 1
        top = d if n == 0 or (y / n > low and n >= settings.n_star) else d + 1
        near = [row for row in rows if d - 1 <= row <= top]
        return max(near, key=lambda row: (round(self.desirability[row], 11), row), default=None)

    def selected_row(self) -> int | None:
        from scipy.optimize import isotonic_regression

        tried = [row for row, n in enumerate(self.n) if n]
        fit = isotonic_regression([self.y[row] / self.n[row] for row in tried]).x if tried else []
        nearest = [
            (-round(abs(p - self.limit), 11), row) for p, row in zip(fit, tried, strict=True)
        ]
        rows = [row for row in tried if self.admissible[row] and row <= max(nearest)[1]]
        return max(rows, key=lambda row: (round(self.utility[row], 9), -row), default=None)


def check_boin12(subject: Subject, settings: BOIN12) -> Iterator[VerificationCheck]:
    published, design, labels = _Published(subject, settings), subject.design, subject.ladder.labels
    rounding = Basis(_SOURCE, "Rounding.", 1e-9)
    for name in ("desirability", "utility"):
        found = getattr(published, name), subject.column(name)
        yield rounding.numbers("summaries", f"The {name} of each dose", *found, labels=labels)
    state, advice = subject.result.observed.state, subject.advised
    current, last = int(state.current[0]), int(state.last_dose[0])
    if current < 0:
        return
    row = published.next_row(current)
    full = published.given.sum() >= (design.stop.max_patients or np.inf)
    if full or (advice.action == "stop" and design.stop.enough and row == current):
        name, rows = "The selected dose", {published.selected_row()}
    else:
        name, rows, limits = "The next dose", {row}, design.limits
        held = limits.coherent or limits.min_complete or limits.max_fold or design.run_in
        if row is not None and (held or not state.given[last, 0]):
            # A ceiling of the design's own may hold the trial back.
            rows |= {other for other in range(min(row, current) + 1) if published.safe[other]}
            rows |= {current} if design.titration and published.safe[current] else set()
    expected = sorted("no dose" if each is None else labels[each] for each in rows)
    observed = "no dose" if advice.dose is None else subject.ladder.label(advice.dose)
    yield Basis(_SOURCE).words(
        "decision", name, " or ".join(expected), observed, observed in expected
    )
