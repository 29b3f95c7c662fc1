"""Writes the sentence for a faithfulness constraint (`write_faithfulness_sentence`)."""

import re

from fstphon.constraints.kinds.faithfulness import CONTEXT_MORPHEME_BOUNDARY, FaithfulnessConstraint
from fstphon.description.naming.noun_phrases import join_words
from fstphon.description.naming.segment_names import SegmentNamer
from fstphon.phonology.chart import FeatureChart

_EDIT_PHRASES = {"Max": "delete", "Dep": "insert", "Ident": "change", "Uniformity": "merge two segments into"}
_MORPHEME_NAMES = {0: "the first morpheme", -1: "the last morpheme"}


def write_faithfulness_sentence(constraint: FaithfulnessConstraint, namer: SegmentNamer) -> str:
    """Return the sentence for `constraint`, without the final period."""
    chart = namer.phonetics.chart
    target = namer.name_mask(constraint.target_mask & chart.all_segments_mask).singular
    if constraint.kind == "Uniformity" and constraint.target_mask == chart.all_segments_mask:
        target = "one"
    sentence = f"Outputs tend not to {_EDIT_PHRASES[constraint.kind]} "
    if constraint.features:
        sentence += f"{_name_features(constraint, chart)} of "
    sentence += target

    if isinstance(constraint.morpheme, bytes):
        sentence += f" in the morpheme {' '.join(chart.segments[index] for index in constraint.morpheme)}"
    elif constraint.morpheme is not None:
        sentence += f" in {_name_morpheme(constraint.morpheme)}"

    contexts = {"after": constraint.left_context[::-1], "before": constraint.right_context}
    clauses = [
        f"{preposition} {' followed by '.join(_name_context_item(item, namer) for item in items)}"
        for preposition, items in contexts.items()
        if items
    ]
    return f"{sentence} {' and '.join(clauses)}".rstrip()


def _name_features(constraint: FaithfulnessConstraint, chart: FeatureChart) -> str:
    if re.match(r"Ident\(place[,)]", constraint.text):
        return "the place of articulation"
    return (
        f"the feature {join_words([feature for feature in chart.features if feature in constraint.features])}"
    )


def _name_morpheme(index: int) -> str:
    if index in _MORPHEME_NAMES:
        return _MORPHEME_NAMES[index]
    return f"morpheme number {index + 1}" if index > 0 else f"morpheme number {-index} from the end"


def _name_context_item(item: int, namer: SegmentNamer) -> str:
    if item == CONTEXT_MORPHEME_BOUNDARY:
        return "a morpheme boundary"
    if item == namer.phonetics.chart.boundary_mask:
        return "a word edge"
    return namer.name_mask(item).singular
