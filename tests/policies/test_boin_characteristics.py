"""Exact operating characteristics against 100,000 trials of get.oc in the R package BOIN 2.7.2.

Each tolerance is about five of that run's standard errors.
"""

import pytest

import dosefind

MIDDLE = {
    "selected": ([0.01152, 0.23121, 0.5486, 0.19215, 0.01629], 0.0079),
    "no_dose": (0.00023, 0.00024),
    "patients": ([4.17303, 9.09762, 11.17977, 4.73055, 0.81315], 0.11),
    "dlts": ([0.2089, 1.36597, 3.34995, 2.13005, 0.4865], 0.037),
}
TOXIC = {
    "selected": ([0.38895, 0.02008, 0.00147, 1e-05], 0.0078),
    "no_dose": (0.58949, 0.0078),
    "patients": ([14.66415, 1.84458, 0.21567, 0.01131], 0.11),
    "dlts": ([5.86038, 0.91806, 0.12964, 0.00809], 0.035),
}


@pytest.mark.parametrize(
    ("target", "patients", "truth", "expected"),
    [(0.3, 30, [0.05, 0.15, 0.3, 0.45, 0.6], MIDDLE), (0.25, 24, [0.4, 0.5, 0.6, 0.7], TOXIC)],
)
def test_boin(target, patients, truth, expected):
    design = {
        "doses": [2**level for level in range(len(truth))],
        "target": target,
        "model": {"type": "boin"},
        "stop": {"max_patients": patients},
    }
    found = dosefind.simulate(design, [truth]).to_dict()["scenarios"][0]
    for key, (values, tolerance) in expected.items():
        assert found[key] == pytest.approx(values, abs=tolerance), key


def test_3_plus_3_needs_no_sample_size():
    """Wheeler's AplusB application, to two decimals."""
    design = {"doses": [1, 2, 3, 4, 5], "target": 0.25, "model": {"type": "3+3"}}
    found = dosefind.simulate(design, [[0.1, 0.2, 0.3, 0.4, 0.5]]).to_dict()["scenarios"][0]
    selections = [found["no_dose"], *found["selected"]]
    assert selections == pytest.approx([0.1, 0.28, 0.33, 0.2, 0.06, 0.02], abs=0.005)
