"""The exact distribution of the doses that a randomised comparison admits.

A dose is admitted if its DLTs are at most m_T and its responses at least m_E, once both counts have
been made to rise with dose by isotonic regression. The doses that pass on DLTs are then the first
a, and those that fail on responses are the first b, where

    a is the last k at which Σ_{i ≤ k} (DLTs_i − m_T) is least, and
    b is the first k at which Σ_{i ≤ k} (responses_i − m_E) is least.

So only each sum's height above its minimum need be carried from one dose to the next.
"""

from collections.abc import Sequence

import numpy as np
from scipy.fft import irfft2, next_fast_len, rfft2

from dosefind.core.arrays import Floats


def with_another_patient(counts: Floats, patient: Floats) -> Floats:
    """[DLTs, responses]: their joint distribution, from that of one patient fewer."""
    more = np.zeros(np.add(counts.shape, 1))
    for (dlt, response), chance in np.ndenumerate(patient):
        more[dlt : dlt + len(counts), response : response + len(counts)] += chance * counts
    return more


def admitted_ranges(doses: Sequence[Floats], max_dlts: int, min_responses: int) -> Floats:
    """[a, b]: the probability of each pair. Doses b + 1 to a are admitted, counting from 1.

    `doses` holds the joint distribution of the two counts at each.
    """
    # [a, b, height of the DLTs' sum, height of the responses' sum]
    state: Floats = np.ones((1, 1, 1, 1))
    for place, counts in enumerate(doses, 1):
        rows, columns = np.add(state.shape[2:], counts.shape) - 1
        padded = next_fast_len(rows, real=True), next_fast_len(columns, real=True)
        state = irfft2(rfft2(state, padded) * rfft2(counts, padded), padded)[..., :rows, :columns]
        left = len(doses) - place
        state = _settle(state, max_dlts, max_dlts + 1, left).transpose(1, 0, 3, 2)
        state = _settle(state, min_responses, min_responses, left).transpose(1, 0, 3, 2)
    return np.asarray(np.maximum(state.sum(axis=(2, 3)), 0))


def _settle(state: Floats, threshold: int, new_minimum: int, doses_left: int) -> Floats:
    """Take the threshold off the heights on axis 2. Those under `new_minimum` move its place, on
    axis 0, to this dose. Those from which the doses left could not return are merged."""
    places, others, heights, other_heights = state.shape
    top = max(min(doses_left * threshold + 1, heights - 1 - threshold), 1)
    settled = np.zeros((places + 1, others, top + 1, other_heights))
    settled[-1, :, 0] = state[:, :, :new_minimum].sum(axis=(0, 2))
    kept, lowest = state[:, :, new_minimum : threshold + top], new_minimum - threshold
    settled[:-1, :, lowest : lowest + kept.shape[2]] = kept
    settled[:-1, :, top] = state[:, :, threshold + top :].sum(axis=2)
    return settled
