"""Values between the nodes of an even grid, from the polynomial through the nearest."""

from functools import cache
from math import factorial

import numpy as np

from dosefind.core.arrays import Floats, Ints


@cache
def _polynomials(order: int) -> Floats:
    """(powers, nodes): each node's Lagrange polynomial, in the distance from the middle."""
    nodes = np.arange(order) - (order - 1) / 2
    scales = [
        (-1) ** (order - 1 - k) * factorial(k) * factorial(order - 1 - k) for k in range(order)
    ]
    return np.transpose([np.poly(np.delete(nodes, k)) / scales[k] for k in range(order)])


def neighbours(places: Floats, order: int) -> tuple[Ints, Floats]:
    """The nearest nodes to places that are counted in steps, and their weights, on a new last axis.

    `order` is the number of nodes, and is even. A node may lie beyond either end of the grid.
    """
    before = np.floor(places)
    weights = np.vander((places - before - 0.5).ravel(), order) @ _polynomials(order)
    nodes = before.astype(int)[..., None] + np.arange(1 - order // 2, 1 + order // 2)
    return nodes, weights.reshape(nodes.shape)
