"""Prints leidenalg's modularities for the table in tests/engine/leiden_test.cpp.

It needs leidenalg, igraph and scikit-learn, which the product does not.
"""

import igraph
import leidenalg
import numpy as np
from sklearn.neighbors import kneighbors_graph


def points(rows, gap):
    """Five clumps in four dimensions, by a formula that the test repeats."""
    i, j = np.mgrid[:rows, :4]
    return np.sin((i * i + 1.0) * (j + 1.5)) + gap * (i % 5 == j)


for rows, gap in [(300, 0), (300, 1.5), (2000, 1)]:
    chosen = kneighbors_graph(points(rows, gap), 15)
    graph = igraph.Graph.Weighted_Adjacency(chosen + chosen.T, mode="undirected")
    for resolution in [0.1, 1, 4]:
        kind = leidenalg.RBConfigurationVertexPartition
        found = [
            leidenalg.find_partition(
                graph, kind, weights="weight", resolution_parameter=resolution, seed=seed
            )
            for seed in range(10)
        ]
        mean = np.mean([graph.modularity(one.membership, "weight", resolution) for one in found])
        print(f"{{{rows}, {gap}, {resolution}, {graph.ecount()}, {mean:.5f}}},")
