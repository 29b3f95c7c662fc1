"""Chooses the topic of a constraint from its resolved patterns (`select_topic`)."""

from functools import reduce
from itertools import pairwise
from operator import or_

from fstphon.constraints.constraint import Constraint
from fstphon.description import topics
from fstphon.description.frames import SYLLABLE, WORD, Frame, find_frame
from fstphon.description.naming.symbol_names import SymbolNamer
from fstphon.description.resolved_patterns import Slot, list_slots
from fstphon.phonology.pattern import CODA, ONSET, Pattern, PatternGroup, iter_leaves
from fstphon.phonology.syllables import get_tone_mask


def select_topic(constraint: Constraint, patterns: list[Pattern], namer: SymbolNamer) -> str:
    """Return the key of `topics.TOPICS` for `constraint`, whose resolved patterns are `patterns`."""
    if constraint.needs_morphemes:
        return topics.MORPHEMES
    if not patterns:
        return topics.SEQUENCES
    all_mask = namer.symbols.all_segments_mask
    tier_mask = constraint.tier.get_member_mask(namer.symbols)
    leaves_by_position = zip(*map(iter_leaves, patterns))
    position_masks = [
        reduce(or_, (slot.mask for slot in list_slots(leaves)), 0) & all_mask for leaves in leaves_by_position
    ]
    common_mask = namer.get_symbol_mask(namer.segment_namer.common_mask)
    masks = [mask & common_mask or mask for mask in position_masks if mask]
    if prosodic_topic := _select_prosodic_topic(masks or [tier_mask], namer):
        return prosodic_topic
    if not masks:
        return topics.WORD_SHAPE

    frame, body = find_frame(patterns[0], namer, use_syllables=tier_mask == all_mask)
    if _is_shape(frame, body, namer):
        return topics.WORD_SHAPE
    if frame.unit == WORD and frame.is_anchored:
        return topics.WORD_INITIAL if frame.is_initial else topics.WORD_FINAL
    has_repetition = any(isinstance(part, PatternGroup) and not part.max_repeats for part in body[1:-1])
    coindexed_indices = [index for index, slot in enumerate(list_slots(body)) if slot.coindex]
    has_distant_copy = any(second - first > 1 for first, second in pairwise(coindexed_indices))
    if len(body) > 1 and (tier_mask != all_mask or has_repetition or has_distant_copy):
        return topics.LONG_DISTANCE
    return _select_local_topic(frame, masks, namer)


def _select_prosodic_topic(masks: list[int], namer: SymbolNamer) -> str:
    """Return the topic of tone if a slot restricts tone, or that of stress if all slots are only stresses."""
    segment_namer = namer.segment_namer
    tone_mask = get_tone_mask(namer.symbols.chart)
    segment_masks = [namer.get_segment_mask(mask) for mask in masks]
    vowel_masks = [mask for mask in segment_masks if not mask & ~segment_namer.vowel_mask]
    modifiers = [segment_namer.find_modifier(mask) for mask in vowel_masks]
    if any(modifier.tone_suffix for modifier in modifiers) or any(
        not mask & ~tone_mask for mask in segment_masks
    ):
        return topics.TONE
    has_stress = any(modifier.adjective or modifier.stress_suffix for modifier in modifiers)
    if not has_stress or len(vowel_masks) < len(masks):
        return ""
    # Weight or length may go with stress, but a restriction on vowel quality is about the vowels.
    long_mask = namer.symbols.long_mask
    universe_masks = (namer.vowel_mask, long_mask, ~long_mask)
    has_any_quality = all(
        any(namer.is_prosodic(mask, universe) for universe in universe_masks) for mask in masks
    )
    return topics.STRESS if has_any_quality else ""


def _is_shape(frame: Frame, body: Pattern, namer: SymbolNamer) -> bool:
    """Return whether the pattern is a whole word, or is about the presence and size of syllable margins."""
    if frame.is_initial and frame.is_final:
        return True
    if frame.unit in (ONSET, CODA):
        return set(body) == {Slot(namer.consonant_mask)}
    return frame.unit == SYLLABLE and set(body) in ({Slot(namer.vowel_mask)}, {Slot(namer.consonant_mask)})


def _select_local_topic(frame: Frame, masks: list[int], namer: SymbolNamer) -> str:
    union_mask = reduce(or_, masks)
    if frame.unit == ONSET or frame.is_initial:
        return topics.ONSETS
    if frame.unit == CODA or frame.is_final:
        return topics.CODAS
    if len(masks) == 1:
        return topics.SEGMENTS
    if not union_mask & ~namer.consonant_mask:
        return topics.CONSONANT_SEQUENCES
    if not union_mask & ~namer.vowel_mask:
        return topics.VOWEL_SEQUENCES
    return topics.CONSONANT_VOWEL if union_mask & namer.vowel_mask else topics.SEQUENCES
