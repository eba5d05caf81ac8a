"""The analysis under test, beside the independent statement of each of its models."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.arrays import Floats
from dosefind.core.decisions import Decisions, Summaries
from dosefind.engine.advice import Advice
from dosefind.models.beta import Beta
from dosefind.verification.efftox import JointResponses
from dosefind.verification.patients import tally
from dosefind.verification.responses import Responses
from dosefind.verification.routes import ROUTES, route_for
from dosefind.verification.routes.route import Route

FLOOR = 1e-7
"""The least tolerance: quadrature aims for 1e-9, and each independent route for 1e-8."""


class Subject:
    def __init__(self, result: Recommendation, routes: Sequence[Route] = ()) -> None:
        """An arm brings the `routes` of its models, which take in the other arms."""
        self.result, self.design, self.ladder = result, result.design, result.ladder
        self.patients = tally(result.trial, self.ladder, self.design.followup)
        uniform = Beta(a=(1.0,), b=(1.0,))
        models = self.design.models if self.design.fits_curve else [uniform]
        self.routes = dict(enumerate(routes)) or {
            index: route_for(model, self.ladder, self.patients)
            for index, model in enumerate(models)
            if model.type in ROUTES
        }
        self.without_route = sorted({model.type for model in models} - set(ROUTES))
        self.cuts = sorted({*result.policy.needs.cuts, *self.design.interval})
        self.prior_weights = np.array([model.weight for model in self.design.models])
        self.responses = Responses(result) if self.design.efficacy else None
        if result.policy.needs.joint:
            self.responses = JointResponses(result, self.patients)

    def of_model(self, index: int) -> str:
        """The end of a check's name. One model needs none."""
        return f" under {self.design.models[index].name}" if len(self.design.models) > 1 else ""

    def column(self, name: str) -> Floats:
        """From the table by dose, as the user sees it."""
        return np.array([getattr(row, name) for row in self.result.doses])

    @cached_property
    def quantiles(self) -> tuple[Floats, Floats]:
        """The three levels shown, and (doses, 6): p just under and just over each quantile.

        F(under) ≤ level ≤ F(over) is what makes it the quantile, with or without atoms.
        """
        tail = (1 - self.result.level) / 2
        shown = np.transpose([self.column(name) for name in ("lower", "median", "upper")])
        return np.array([tail, 0.5, 1 - tail]), np.hstack([shown - FLOOR, shown + FLOOR])

    def weights(self, log_evidence: Floats) -> tuple[Floats, Floats]:
        """The posterior weights and those that the design uses. Models are on the last axis."""
        scaled = self.prior_weights * np.exp(log_evidence - log_evidence.max(-1, keepdims=True))
        weights = scaled / scaled.sum(axis=-1, keepdims=True)
        if self.design.select.combine == "prior":
            return weights, np.broadcast_to(self.prior_weights, weights.shape)
        if self.design.select.combine == "select":
            first = (weights > weights.max(axis=-1, keepdims=True) - 1e-9).argmax(axis=-1)
            return weights, np.eye(len(self.routes))[first]
        return weights, weights

    def decide(self, mean: Floats, estimate: Floats, below: Floats) -> Decisions:
        """The design's own rules on another route's (doses, trials) and (cuts, doses, trials)."""
        names = *self.design.endpoint.tallies, "pending"
        counts = np.array([getattr(self.patients, name) for name in names])[:, :, None]
        state = replace(self.result.observed.state, tallies=counts[:-1], pending=counts[-1])
        # An error of 1 keeps a doubtful starting dose from being refused as bad input.
        by_cut = dict(zip(self.cuts, below, strict=True))
        same = np.zeros(mean.shape[1], dtype=int)
        # The chance of too many moderate events is the analysis's own, and has its own check.
        moderate = self.result.verdict.summaries.take(same).moderate_below
        response = self.responses.summaries().take(same) if self.responses else None
        summaries = Summaries(
            mean=mean,
            estimate=estimate,
            below=by_cut,
            error=1.0,
            moderate_below=moderate,
            response=response,
        )
        states = state.take(same)
        return self.result.policy.decide(states, summaries, ignore_ties=False)

    def advice(self, decisions: Decisions, trial: int = 0) -> Advice:
        return Advice.of(
            self.ladder, int(self.result.observed.state.last_dose[0]), decisions, trial
        )

    @cached_property
    def advised(self) -> Advice:
        """By the analysis on what is known, which is its advice unless that is to wait."""
        result = self.result
        if result.action == "wait" or result.trial.is_expanding:
            return self.advice(result.verdict.trace.decisions)
        return result.advice

    def in_words(self, advice: Advice) -> str:
        if self.result.trial.is_expanding:
            highest = "no dose" if advice.dose is None else self.ladder.label(advice.dose)
            return f"the safety limits allow {highest}"
        return advice.in_words(self.ladder)
