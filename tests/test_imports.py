"""No module imports itself by way of others, even inside a function or only for its types."""

import grimp
import numpy as np
from scipy.sparse.csgraph import connected_components


def cycles(graph):
    """Each set of modules that all import one another, directly or not."""
    names = np.array(sorted(graph.modules))
    imports = [
        np.isin(names, [*graph.find_modules_directly_imported_by(a)]) for a in names.tolist()
    ]
    _, groups = connected_components(np.array(imports), connection="strong")
    return [set(names[groups == k].tolist()) for k in np.flatnonzero(np.bincount(groups) > 1)]


def test_a_cycle_is_found():
    graph = grimp.ImportGraph()
    for importer, imported in ("ab", "bc", "ca", "cd"):
        graph.add_import(importer=importer, imported=imported)
    assert cycles(graph) == [{"a", "b", "c"}]


def test_there_are_no_import_cycles():
    graph = grimp.build_graph("dosefind", cache_dir=None)
    assert cycles(graph) == []
