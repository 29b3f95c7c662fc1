"""`build_overview`, which states a grammar's inventory, syllable shape, stress, onsets and codas.

The facts come from the grammar's `CorpusProfile`. Without one, only the inventory and the lengths are known.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fstphon.core.text import format_count
from fstphon.model.illustrations import CorpusProfile, SyllableCounts
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.phonology import FeatureChart
from fstphon.phonology.ipa.syllable_tones import split_tone
from fstphon.phonology.ipa.tone_charts import is_tone_chart
from fstphon.phonology.prosody import find_stress_features
from fstphon.phonology.syllables import get_tone_mask
from fstphon.wfst.symbol_table import SymbolTable

# A segment, an onset or a coda is common if at least one word in this many has it.
WORDS_PER_COMMON_ITEM = 2000
# Otherwise an onset or a coda is marginal if one word in this many has it, and is omitted if not.
WORDS_PER_MARGINAL_CLUSTER = 10_000
# An onset or a coda that fewer words have may be a typo, and is omitted however short the list is.
MIN_CLUSTER_WORD_COUNT = 3
# The overview names at most this many segments or clusters that are not common.
MAX_LISTED_RARE_ITEMS = 8
# The stated range of lengths omits at most this proportion of the words at each end.
LENGTH_TAIL_PROPORTION = 0.05
# This joins the segments of a cluster, so that a line does not break within one.
NO_BREAK_SPACE = "\u00a0"

# The stress mark of a vowel in the IPA or in ARPABET.
_STRESS_MARK_REGEX = re.compile(r"^[ˈˌ](?=.)|(?<=[A-Za-z])[012]$")
_STRESS_NAMES = {"ˈ": "main", "1": "main", "ˌ": "secondary", "2": "secondary", "0": "none"}
# The IPA's diacritics for a syllabic consonant.
_SYLLABIC_MARK_REGEX = re.compile("[\u0329\u030d]")


# The alternative segments at each position of a cluster.
_Product = tuple[tuple[str, ...], ...]


class Fact(NamedTuple):
    """One labeled paragraph of the overview."""

    label: str
    text: str


def build_overview(grammar: AnyGrammar) -> list[Fact]:
    """Return the facts that are known of `grammar`, in the order of a reference grammar."""
    profile = grammar.corpus_profile
    facts = _describe_inventory(grammar.chart, profile)
    facts.append(Fact("Stress", _describe_stress(grammar.chart, profile)))
    if profile and profile.syllables:
        facts += _describe_syllables(profile, profile.syllables, grammar.symbols)
    else:
        facts.append(Fact("Length", _describe_lengths(grammar.lengths)))
    return [fact for fact in facts if fact.text]


def _describe_inventory(chart: FeatureChart, profile: CorpusProfile | None) -> list[Fact]:
    """List each consonant, vowel and tone once, without the stress or the tone that a vowel has."""
    tone_segments = chart.decode_mask(get_tone_mask(chart))
    vowels = chart.decode_mask(chart.vowel_mask)
    has_stress = bool(find_stress_features(chart))
    has_syllable_tones = is_tone_chart(chart)

    labels = ("Consonants", "Vowels", "Syllabics", "Tones", "Segments")
    counts: dict[str, Counter[str]] = {label: Counter() for label in labels}
    for segment in chart.segments:
        count = profile.segments.get(segment, 0) if profile else 1
        if segment in tone_segments:
            counts["Tones"][segment] += count
        elif segment in vowels:
            body, tone = split_tone(segment) if has_syllable_tones else (segment, "")
            body = _STRESS_MARK_REGEX.sub("", body) if has_stress else body
            counts["Syllabics" if _SYLLABIC_MARK_REGEX.search(body) else "Vowels"][body] += count
            if tone:
                counts["Tones"][tone] += count
        else:
            counts["Consonants" if chart.syllabic_feature else "Segments"][segment] += count

    min_count = _get_min_count(profile, WORDS_PER_COMMON_ITEM) if profile else 1
    facts = []
    for label, item_counts in counts.items():
        rare_items = [item for item, count in item_counts.most_common() if 0 < count < min_count]
        groups = {
            "": " ".join(item for item, count in item_counts.items() if count >= min_count),
            "rare: ": _format_first_items(rare_items, " "),
            "in no word: ": _format_first_items([item for item in item_counts if not item_counts[item]], " "),
        }
        facts.append(Fact(label, "; ".join(prefix + text for prefix, text in groups.items() if text)))
    return facts


def _format_first_items(items: Sequence[str], separator: str) -> str:
    """Join the first `MAX_LISTED_RARE_ITEMS` of `items`, and count the others."""
    listing = _join_clusters(items[:MAX_LISTED_RARE_ITEMS], separator)
    unlisted_count = len(items) - MAX_LISTED_RARE_ITEMS
    return f"{listing} and {unlisted_count} more" if unlisted_count > 0 else listing


def _join_clusters(clusters: Sequence[str], separator: str) -> str:
    return separator.join(cluster.replace(" ", NO_BREAK_SPACE) for cluster in clusters)


def _get_min_count(profile: CorpusProfile, words_per_item: int) -> int:
    return math.ceil(profile.word_count / words_per_item)


def _describe_stress(chart: FeatureChart, profile: CorpusProfile | None) -> str:
    if not find_stress_features(chart):
        return ""
    marks = {
        mark for vowel in chart.decode_mask(chart.vowel_mask) for mark in _STRESS_MARK_REGEX.findall(vowel)
    }
    legend = ", ".join(f"{mark} is {name}" for mark, name in _STRESS_NAMES.items() if mark in marks)
    sentences = [f"On a vowel, {legend}."] if legend else []

    counts = Counter(profile.main_stress if profile else {})
    if word_count := counts.pop("all", 0):
        (position, count), *others = counts.most_common(3)
        text = f"The main stress is on the {position} syllable in {count / word_count:.0%} of polysyllables"
        text += "".join(
            f", the {position} in {count / word_count:.0%}" for position, count in others if count
        )
        if count + sum(other_count for _, other_count in others) > word_count:
            text += " (in a short word, the first syllable is also one of the others)"
        sentences.append(text + ".")
    return " ".join(sentences)


def _describe_lengths(lengths: Mapping[int, float]) -> str:
    if not lengths:
        return ""
    cumulative_counts = np.cumsum(np.bincount(list(lengths), list(lengths.values())))
    quantiles = np.array([LENGTH_TAIL_PROPORTION, 1 - LENGTH_TAIL_PROPORTION])
    shortest, longest = np.searchsorted(cumulative_counts, quantiles * cumulative_counts[-1]).tolist()
    quantifier = "All" if (shortest, longest) == (min(lengths), max(lengths)) else "Most"
    lower_bound = {0: "", 1: f"{shortest} or "}.get(longest - shortest, f"{shortest} to ")
    return f"{quantifier} words have {lower_bound}{format_count(longest, 'segment')}."


class _Clusters(NamedTuple):
    """The onsets or the codas of a corpus. "" stands for a syllable that has none.

    Attributes:
        common: The common ones, in the order of the chart.
        marginal: The marginal ones, most frequent first.
    """

    common: list[str]
    marginal: list[str]

    @classmethod
    def from_counts(
        cls, counts: Mapping[str, int], profile: CorpusProfile, chart: FeatureChart
    ) -> "_Clusters":
        min_common = max(_get_min_count(profile, WORDS_PER_COMMON_ITEM), MIN_CLUSTER_WORD_COUNT)
        min_marginal = max(_get_min_count(profile, WORDS_PER_MARGINAL_CLUSTER), MIN_CLUSTER_WORD_COUNT)
        common = [cluster for cluster, count in counts.items() if count >= min_common]
        # The profile may have a segment that was later removed from the chart.
        common.sort(key=lambda cluster: [chart.segment_index.get(segment, 0) for segment in cluster.split()])
        return cls(
            common,
            marginal=[cluster for cluster, count in counts.items() if min_marginal <= count < min_common],
        )


def _describe_syllables(profile: CorpusProfile, counts: SyllableCounts, symbols: SymbolTable) -> list[Fact]:
    onsets = _Clusters.from_counts(counts.onsets, profile, symbols.chart)
    codas = _Clusters.from_counts(counts.codas, profile, symbols.chart)
    if not (onsets.common and codas.common):
        return []

    text = _format_shape(onsets.common, codas.common)
    full_shape = _format_shape(onsets.common + onsets.marginal, codas.common + codas.marginal)
    if full_shape != text:
        text += f", or rarely {full_shape}"
    if symbols.syllable_rule and symbols.syllable_rule.diphthongs:
        diphthongs = map(" ".join, symbols.syllable_rule.diphthongs)
        text += f". V may be a diphthong: {_format_clusters(diphthongs)}"
    return [
        Fact("Syllables", text),
        Fact("Onsets", _describe_clusters(onsets, counts.initial_onsets, "word-initial")),
        Fact("Codas", _describe_clusters(codas, counts.final_codas, "word-final")),
    ]


def _format_shape(onsets: Sequence[str], codas: Sequence[str]) -> str:
    return f"{_format_slots(onsets)}V{_format_slots(codas)}"


def _format_slots(clusters: Sequence[str]) -> str:
    """Return the shortest template, such as "C(C)", that has the length of each of `clusters`."""
    lengths = [len(cluster.split()) for cluster in clusters]
    return "C" * min(lengths) + "(C)" * (max(lengths) - min(lengths))


def _describe_clusters(clusters: _Clusters, edge_counts: Mapping[str, int], edge_name: str) -> str:
    """List the common `clusters`, those that are not in `edge_counts`, and then the marginal ones."""
    common = list(filter(None, clusters.common))
    marginal = list(filter(None, clusters.marginal))
    consonants = " ".join(cluster for cluster in common if " " not in cluster)
    sentences = [consonants] if consonants else []
    if longer_clusters := [cluster for cluster in common if " " in cluster]:
        listing = _format_clusters(longer_clusters)
        legend = " (braces enclose alternatives)" if "{" in listing else ""
        sentences.append(f"Clusters{legend}: {listing}")
    if medial_clusters := [cluster for cluster in common if cluster not in edge_counts]:
        listing = "any of these" if medial_clusters == common else _join_clusters(medial_clusters, ", ")
        sentences.append(f"Never {edge_name}: {listing}")
    if marginal:
        sentences.append(f"Rarer: {_format_first_items(marginal, ', ')}")
    return ". ".join(sentences)


def _format_clusters(clusters: Iterable[str]) -> str:
    """Factor `clusters` into products such as "{p b} {l r}", shortest first. Braces enclose alternatives."""
    sequences = sorted((tuple(cluster.split()) for cluster in clusters), key=len)
    products: list[_Product] = [tuple((segment,) for segment in sequence) for sequence in sequences]
    # Merge the products that differ at one position, from the last position to the first.
    for position in reversed(range(len(products[-1]))):
        members_by_context: dict[tuple[_Product, _Product, bool], list[str]] = defaultdict(list)
        for product in products:
            context = (product[:position], product[position + 1 :], len(product) > position)
            members_by_context[context] += product[position] if len(product) > position else ()
        products = [
            (*before, tuple(members), *after) if has_position else before
            for (before, after, has_position), members in members_by_context.items()
        ]
    return ", ".join(NO_BREAK_SPACE.join(map(_format_alternatives, product)) for product in products)


def _format_alternatives(segments: tuple[str, ...]) -> str:
    return segments[0] if len(segments) == 1 else "{" + NO_BREAK_SPACE.join(segments) + "}"
