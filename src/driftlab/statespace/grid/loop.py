"""The forward recursion and its derivatives: a template for `compiled.specialise`."""

import math
from typing import Any

import numpy as np
from numba import njit

NEGLIGIBLE = 1e-6  # a node with less of the probability is dropped until the next value


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz", "arcp"})
def run_filter(kinds: Any, bins: Any, moves: Any, table: Any, law: Any, out: Any) -> float:
    """The log-likelihood of values in these bins, after steps of these kinds. Updates `law`."""
    size, parameters = law.sensitivities.shape
    first_measured = parameters - table.derivatives.shape[2]
    nodes, predicted = np.empty(size, np.int64), np.empty(size)
    joint = np.empty((size, parameters), np.float32)
    total = 0.0
    for t in range(len(bins)):
        kind, seen, held = kinds[t], bins[t], law.held[0]

        # Predict, at the nodes that could give this value.
        evidence = 0.0
        for b in range(table.widths[seen]):
            j = table.nodes[seen, b]
            chance = 0.0
            for a in range(held):
                chance += law.chances[a] * moves.chances[kind, law.nodes[a], j]
            predicted[b] = chance
            evidence += chance * table.chances[seen, j]
        below = 0.0
        for a in range(held):
            below += law.chances[a] * table.below[kind, seen, law.nodes[a]]
        out.evidence[t], out.below[t] = evidence, below
        total += math.log(evidence)

        # Differentiate the joint chance of each node and the value, over the evidence.
        kept = 0
        out.scores[t] = 0
        for b in range(table.widths[seen]):
            j = table.nodes[seen, b]
            gain = table.chances[seen, j] / evidence
            if predicted[b] * gain < NEGLIGIBLE:
                continue
            for p in range(parameters):
                joint[kept, p] = 0
            for a in range(held):
                i = law.nodes[a]
                move = np.float32(gain * moves.chances[kind, i, j])
                source = np.float32(gain * law.chances[a])
                for p in range(parameters):
                    joint[kept, p] += (
                        move * law.sensitivities[a, p] + source * moves.derivatives[kind, i, j, p]
                    )
            for p in range(table.derivatives.shape[2]):
                change = table.derivatives[seen, j, p]
                joint[kept, first_measured + p] += predicted[b] * change / evidence
            for p in range(parameters):
                out.scores[t, p] += joint[kept, p]
            nodes[kept], predicted[kept] = j, predicted[b] * gain
            kept += 1

        # Update.
        mean, square = 0.0, 0.0
        for a in range(kept):
            law.nodes[a], law.chances[a] = nodes[a], predicted[a]
            share = np.float32(predicted[a])
            for p in range(parameters):
                law.sensitivities[a, p] = joint[a, p] - share * out.scores[t, p]
            offset = table.offsets[seen, nodes[a]]
            mean += predicted[a] * offset
            square += predicted[a] * offset**2
        law.held[0] = kept
        out.offsets[t], out.variances[t] = mean, square - mean**2
    return total
