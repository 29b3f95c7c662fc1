"""The labels and table columns of a factorial design over constraints.

Each *factor* is a constraint, which a word either obeys or violates. A design with k factors has 2**k
*cells*, and a word in cell c violates factor i if bit i of c is set. A *set* has one word in each cell.
"""

from typing import Any

import numpy as np

FACTOR_LABELS = "ABCD"
MAX_FACTORS = len(FACTOR_LABELS)


def make_cell_labels(factor_count: int) -> list[str]:
    """Return the label of each cell, such as ["none", "A", "B", "A+B"] for two factors."""
    if factor_count == 1:
        return ["obeys", "violates"]
    labels = []
    for cell in range(2**factor_count):
        violated_factors = [FACTOR_LABELS[i] for i in range(factor_count) if (cell >> i) & 1]
        labels.append("+".join(violated_factors) or "none")
    return labels


def build_design_columns(set_count: int, factor_count: int) -> dict[str, Any]:
    """Return the columns that give each word's set and cell, for words ordered by set and then by cell."""
    cell_count = 2**factor_count
    set_indices, cell_indices = np.divmod(np.arange(set_count * cell_count), cell_count)
    if factor_count == 1:
        return {"pair": set_indices + 1, "violates": cell_indices > 0}

    columns = {"set": set_indices + 1, "cell": make_cell_labels(factor_count) * set_count}
    for i in range(factor_count):
        columns[f"violates_{FACTOR_LABELS[i]}"] = ((cell_indices >> i) & 1) > 0
    return columns
