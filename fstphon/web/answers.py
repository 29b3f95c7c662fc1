"""The sentences with which Ratings and Compare open. Each answers the question that its page asks.

The entry points are `describe_evaluation` and `extract_comparison_answer`.
"""

import math

from fstphon.api.support.evaluation_set import SCORE_LABELS
from fstphon.core.messages import Hint, Message, Parameter
from fstphon.core.table import Row, Tables


def describe_evaluation(tables: Tables, score_name: str) -> list[str]:
    """Say how the grammar's scores, which are in the column `score_name`, relate to ratings and groups."""
    model = tables["models"][0]  # Any other rows are rival predictors.
    score_label = SCORE_LABELS[score_name]
    sentences = []
    if "items" in tables:
        sentences.append(_describe_correlation(model, score_label))
    if "groups" in tables:
        sentences.append(_describe_groups(tables, model["model"], score_label))
    if not sentences:
        fields = Parameter("rating") + " or " + Parameter("group")
        sentences.append("To relate the scores to an experiment, choose " + fields + ".")
    return sentences


def _describe_correlation(model: Row, score_label: str) -> str:
    name = model["model"]
    if math.isnan(model["spearman"]):
        return f"{name} gives every item the same {score_label}, so it predicts nothing about the ratings."

    low = model["spearman_low"]
    high = model["spearman_high"]
    if low > 0:
        finding = f"Words that {name} scores higher tend to be rated higher."
    elif high < 0:
        finding = f"Words that {name} scores higher tend to be rated lower."
    else:
        finding = f"These ratings show no clear relation to the scores of {name}."
    interval = "" if math.isnan(low) else f" (95% interval {low:.2f} to {high:.2f})"
    return (
        f"{finding} Over {model['items']:,} items, Spearman's ρ between {score_label} and mean rating is "
        f"{model['spearman']:.2f}{interval}."
    )


def _describe_groups(tables: Tables, model_name: str, score_label: str) -> str:
    groups = [row for row in tables["groups"] if row["model"] == model_name]
    lowest = min(groups, key=lambda row: row["mean"])
    highest = max(groups, key=lambda row: row["mean"])
    if math.isclose(lowest["mean"], highest["mean"]):
        return f"Every group has the same mean {score_label}, {highest['mean']:.2f}."
    return (
        f"The group “{highest['group']}” has the highest mean {score_label}, {highest['mean']:.2f}, and "
        f"“{lowest['group']}” has the lowest, {lowest['mean']:.2f}."
    )


def extract_comparison_answer(tables: Tables) -> list[str]:
    """Remove from the summary of `compare`, and return, what the grammars share and which fits better."""
    lines = list(tables.summary_lines)
    answer = [lines.pop(0)] if lines else []
    if lines and ("models" in tables or isinstance(lines[-1], Hint)):
        conclusion = lines.pop()
        if isinstance(conclusion, Message) and "models" in tables:
            # Only advice mentions parameters, and this advice mentions those of other pages.
            conclusion += " To change those settings, follow “Open” under each grammar above."
        answer.append(conclusion)
    tables.summary_lines = lines
    return answer
