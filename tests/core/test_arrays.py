"""The selection by bits, against NumPy's own."""

import numpy as np
import pytest

from dosefind.core.arrays import FEW, where

RANDOM = np.random.default_rng(0)
FLOATS = RANDOM.choice([-np.inf, -1.5, -0.0, 2.0, np.inf, np.nan], (3, FEW))
CHOICES = [FLOATS, FLOATS[0].astype(np.float32), -np.inf, 3, np.int8(-1), FLOATS[:, ::-1] > 0]


@pytest.mark.parametrize("if_true", CHOICES)
@pytest.mark.parametrize("otherwise", CHOICES)
def test_where_is_numpys(if_true, otherwise):
    mask = np.random.default_rng(1).random((3, FEW)) < 0.5
    expected = np.where(mask, if_true, otherwise)
    np.testing.assert_array_equal(where(mask, if_true, otherwise), expected, strict=True)
