"""What the soft loss expects of the weights before it sees any label."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

# The standard deviations of the effects that add up to a weight's logarithm.
_OF_DESCRIPTOR = 2.0
_OF_CLUSTER = np.sqrt(2)
_OF_CROSSING = 2.0  # A match between two clusters, against one within a cluster.
_OF_PAIR = 1.0


def weight_effects(cluster_counts: Sequence[int]) -> sparse.csr_array:
    """How much each standard normal effect adds to each weight's logarithm, as (weights, effects).

    Weights that share a descriptor or a cluster share an effect. So a few series can move many
    weights together, while one weight alone moves only on much evidence.
    """
    return sparse.csr_array(sparse.block_diag([_effects_within(n) for n in cluster_counts]))


def _effects_within(n_clusters: int) -> sparse.csr_array:
    first, second = np.triu_indices(n_clusters)
    clusters = np.eye(n_clusters)
    shared = np.column_stack(
        [
            np.full(len(first), _OF_DESCRIPTOR),
            _OF_CLUSTER * (clusters[first] + clusters[second]),
            _OF_CROSSING * np.where(first == second, -0.5, 0.5),
        ]
    )
    return sparse.hstack([sparse.csr_array(shared), _OF_PAIR * sparse.eye_array(len(first))])
