"""Faults to plant in the product, one at a time. Each takes pytest's monkeypatch."""

import sys
from dataclasses import replace

import numpy as np

import dosefind
from dosefind.design.followup import Followup
from dosefind.engine.observed import observe
from dosefind.models.averaging import posterior_weights
from dosefind.models.crm import CRM, CRMFit
from dosefind.models.fit import WeightedCurves
from dosefind.models.likelihood import log_likelihood
from dosefind.numerics.hamiltonian import sample_hamiltonian
from dosefind.rules.choice import Select
from dosefind.verification import analysis, installation

# A module that was first imported while a fault is planted would keep that fault for good.
installation.all_cases()
_ = dosefind.likelihood, dosefind.verify, dosefind.verify_by_simulation
dosefind.recommend({"doses": [1], "target": 0.3, "model": {"type": "boin"}}, "1NNP")
for _module in ("blrm", "curves", "beta"):
    __import__(f"dosefind.models.{_module}")


def everywhere(monkeypatch, function, faulty):
    """Replace a function under every name that the package has for it."""
    for name, module in list(sys.modules.items()):
        if name.startswith("dosefind."):
            for key, value in list(vars(module).items()):
                if value is function:
                    monkeypatch.setattr(module, key, faulty)


def outcomes_reversed(monkeypatch):
    everywhere(monkeypatch, log_likelihood, lambda counts, p, q: log_likelihood(counts, q, p))


def doses_shifted_by_one(monkeypatch):
    def faulty(counts, *logs):
        return log_likelihood(counts, *(np.roll(each, 1, axis=0) for each in logs))

    everywhere(monkeypatch, log_likelihood, faulty)


def the_wrong_tail(monkeypatch):
    right = CRMFit.cdf

    def faulty(self, cuts, tolerance=None):
        tail = right(self, cuts, tolerance)
        return replace(tail, below=1 - tail.below)

    monkeypatch.setattr(CRMFit, "cdf", faulty)


def variance_taken_for_sd(monkeypatch):
    monkeypatch.setattr(CRM, "prior_sd", property(lambda model: model.sd or model.variance))


def likelihood_maximized(monkeypatch):
    right = CRM.fit

    def faulty(self, ladder, counts, effort=0):
        fit = right(self, ladder, counts, effort)
        logs = self.logs(self.labels, np.linspace(-5, 5, 1001))
        fit.log_evidence = float(log_likelihood(counts, *logs).max())
        return fit

    monkeypatch.setattr(CRM, "fit", faulty)


def weights_not_updated(monkeypatch):
    everywhere(
        monkeypatch, posterior_weights, lambda prior, logs: posterior_weights(prior, 0 * logs)
    )


def pending_taken_as_no(monkeypatch):
    def faulty(design, trial):
        records = (r._replace(evaluated=r.evaluated + r.pending, pending=0) for r in trial.records)
        return observe(design, replace(trial, records=tuple(records)))

    everywhere(monkeypatch, observe, faulty)


def follow_up_counted_in_full(monkeypatch):
    monkeypatch.setattr(Followup, "weights", lambda self, days, onsets: np.ones(days.shape))


def predictive_from_the_mean(monkeypatch):
    right = WeightedCurves.predictive

    def faulty(self, size):
        point = type("Point", (), {"expect": lambda _, of, size: of(self.mean[:, None])[..., 0]})
        return right(point(), size)

    monkeypatch.setattr(WeightedCurves, "predictive", faulty)


def farthest_dose_chosen(monkeypatch):
    right = Select.score
    monkeypatch.setattr(Select, "score", lambda *arguments: -right(*arguments))


def a_stuck_chain(monkeypatch):
    def faulty(*arguments, **options):
        chains = sample_hamiltonian(*arguments, **options)
        chains.draws[:, 0] = chains.draws[:, 0, :1]
        return chains

    everywhere(monkeypatch, sample_hamiltonian, faulty)
    # No length would unstick it, so short rounds lose nothing.
    short = analysis.Round(draws=400, least=400, target_accept=0.9)
    monkeypatch.setattr(analysis, "ROUNDS", (short, short))
