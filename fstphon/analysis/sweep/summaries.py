"""Aggregate the rows of a sweep's `runs` table.

`summarize_settings` builds the rows of the `settings` table, and `build_recurrence_rows` those of the
`recurrence` table. A setting is one corpus with one combination of the grid's values.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from fstphon.analysis.similarity import find_recurring_constraints
from fstphon.core.table import Row
from fstphon.model.grammar import Grammar
from fstphon.phonology import Corpus


def summarize_settings(rows: Sequence[Row], grid_option_names: Sequence[str]) -> list[Row]:
    """Return the held-out fit of each setting, and mark the best setting of each corpus.

    A setting with a failed run has no held-out fit, since its mean would be over other words.

    Args:
        rows: The rows of the `runs` table.
        grid_option_names: The names of the grid's options.
    """
    summaries = [
        setting | _summarize_runs(runs) for setting, runs in _group_rows(rows, ["corpus", *grid_option_names])
    ]
    for _, corpus_summaries in _group_rows(summaries, ["corpus"]):
        eligible = [summary for summary in corpus_summaries if summary["heldout_nats_per_word"] is not None]
        if eligible:
            best_summary = min(eligible, key=lambda summary: summary["heldout_nats_per_word"])
            best_summary["best"] = True
    return summaries


def _summarize_runs(runs: Sequence[Row]) -> Row:
    # Use only the first kind of split. Folds precede resamples, so they are used if there are any.
    runs = [run for run in runs if run["split"] == runs[0]["split"]]
    failed_count = sum(bool(run.get("error")) for run in runs)
    evaluated_runs = [] if failed_count else [run for run in runs if run["heldout_words"]]
    nats = np.array([run["heldout_nats_per_word"] for run in evaluated_runs])
    word_counts = [run["heldout_words"] for run in evaluated_runs]
    return {
        "runs": len(runs),
        "failed": failed_count,
        "heldout_nats_per_word": float(np.average(nats, weights=word_counts)) if evaluated_runs else None,
        "standard_error": float(nats.std(ddof=1) / np.sqrt(len(nats))) if len(nats) > 1 else None,
        "best": False,
    }


def build_recurrence_rows(
    rows: list[Row], grid_option_names: list[str], grammars: dict[str, Grammar], corpora: dict[str, Corpus]
) -> list[Row]:
    """Count the runs that learn each constraint or a near-equivalent, by setting and kind of split.

    Args:
        rows: The rows of the `runs` table.
        grid_option_names: The names of the grid's options.
        grammars: The grammar for each value of the column `grammar`.
        corpora: The words for each value of the column `corpus`.
    """
    successful_runs = [row for row in rows if row.get("grammar")]
    recurrence_rows = []
    for setting, runs in _group_rows(successful_runs, ["corpus", *grid_option_names, "split"]):
        setting_grammars = [grammars[run["grammar"]] for run in runs]
        words = corpora[setting["corpus"]].convert_to_chart(setting_grammars[0].chart)
        recurring = find_recurring_constraints(setting_grammars, words)
        for constraint, weights in sorted(recurring, key=lambda match: len(match.weights), reverse=True):
            recurrence = {
                "constraint_tier": constraint.tier.text,
                "constraint": constraint.text,
                "runs": len(weights),
                "share": len(weights) / len(runs),
                "mean_weight": np.mean(weights),
            }
            recurrence_rows.append(setting | recurrence)
    return recurrence_rows


def _group_rows(rows: Sequence[Row], key_columns: Sequence[str]) -> Iterator[tuple[Row, list[Row]]]:
    """Yield each distinct combination of values in `key_columns`, with the rows that have it."""
    rows_by_key = defaultdict(list)
    for row in rows:
        rows_by_key[tuple(row[column] for column in key_columns)].append(row)
    for key, group in rows_by_key.items():
        yield dict(zip(key_columns, key)), group
