"""A BLRM whose α is all but known, against adaptive integration over log β within α."""

import numpy as np
import pytest
from numpy.polynomial.hermite_e import hermegauss
from scipy.integrate import quad
from scipy.special import expit, logit

import dosefind

DOSES, REFERENCE, CUT = np.array([5, 10, 20, 40]), 20, 0.2
N, Y = np.array([3, 3, 6, 0]), np.array([0, 0, 2, 0])
X = np.log(DOSES / REFERENCE)


@pytest.mark.parametrize(("sd", "corr"), [(1e-6, 0), (1e-4, 0), (1e-4, 0.5), (1e-2, -0.3)])
def test_tail_areas(sd, corr):
    def mass(z, low, high):
        def density(b):
            p = expit(-1 + sd * z + np.exp(b) * X)
            prior = np.exp(-((b / 0.7 - corr * z) ** 2) / (2 * (1 - corr**2)))
            return prior * np.prod(p**Y * (1 - p) ** (N - Y))

        return quad(density, low, high, epsabs=0, epsrel=1e-11)[0]

    nodes, weights = hermegauss(14)
    total = weights @ [mass(z, -7, 7) for z in nodes]
    expected = [
        weights @ [mass(z, np.log((logit(CUT) + 1 - sd * z) / x), 7) for z in nodes] / total
        for x in X[:2]
    ]
    model = {"type": "blrm", "reference_dose": REFERENCE, "mean": [-1, 0], "sd": [sd, 0.7]}
    design = {"doses": DOSES, "interval": [CUT, 0.35], "model": model | {"corr": corr}}
    result = dosefind.recommend(design, "1NNN 2NNN 3NNT 3NNT")
    assert [row.p_under for row in result.doses] == pytest.approx([*expected, 0, 0], abs=1e-8)
    assert result.numerics.error < 1e-8
