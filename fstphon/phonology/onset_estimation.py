"""Estimate which consonants and clusters are onsets between two nuclei, with `estimate_onsets`.

Sequences are strings of the characters of `SyllableEvidence`.
"""

from collections import Counter, defaultdict
from enum import Enum, auto

from fstphon.core.hyperparameters import HYPERPARAMETERS
from fstphon.phonology.syllable_evidence import SyllableEvidence


class _Manner(Enum):
    """A sonority class. Sibilants are separate, since they begin clusters that other obstruents do not."""

    OBSTRUENT = auto()
    SIBILANT = auto()
    NASAL = auto()
    LIQUID = auto()
    GLIDE = auto()


_Profile = tuple[_Manner, ...]

# The types of cluster that are onsets in any language whose words begin with them.
_RISING_PROFILES = {
    (_Manner.OBSTRUENT, _Manner.LIQUID),
    (_Manner.OBSTRUENT, _Manner.GLIDE),
    (_Manner.SIBILANT, _Manner.GLIDE),
    (_Manner.NASAL, _Manner.GLIDE),
}


def estimate_onsets(evidence: SyllableEvidence) -> set[str]:
    """Return the onsets that the corpus's distribution implies, overruled by its marked boundaries."""
    distribution = _ClusterDistribution(evidence)
    onsets = _select_single_onsets(evidence, distribution)
    votes = _count_cluster_votes(evidence)
    # A few marks in a list that has no others may be there because those words are exceptional.
    veto_count = 1 if evidence.is_syllabified else evidence.min_count

    clusters = {*distribution.initial_counts, *distribution.medial_counts, *votes}
    for cluster in sorted(clusters, key=len):  # A cluster depends on its parts, so those come first.
        if len(cluster) == 1 or votes[cluster] <= -veto_count:
            continue
        # Some dictionaries put a stress mark before a whole cluster, so it can only confirm an initial one.
        is_credible = evidence.is_syllabified or distribution.initial_counts[cluster] >= evidence.min_count
        is_marked_onset = is_credible and votes[cluster] >= evidence.min_count
        if is_marked_onset or distribution.implies_onset(cluster, onsets):
            onsets.add(cluster)
    return onsets


class _ClusterDistribution:
    """How often each whole cluster occurs before a vowel, at the start of a word and after another vowel.

    Attributes:
        initial_counts: The occurrences of each cluster or single consonant at the start of a word.
        medial_counts: Its occurrences between two vowels.
        postconsonantal_counts: The occurrences of each consonant between another one and a vowel.
        manners: The sonority class of each consonant.
    """

    def __init__(self, evidence: SyllableEvidence) -> None:
        self.initial_counts = evidence.count_cluster_matches("#([C]+)(?=[V])", ignored=".'")
        self.medial_counts = evidence.count_cluster_matches("[V]([C]+)(?=[V])", ignored=".'")
        self._final_counts = evidence.count_cluster_matches("[V]([C])(?=#)", ignored=".'")
        self.postconsonantal_counts: Counter[str] = Counter()
        for cluster, count in (self.initial_counts + self.medial_counts).items():
            if len(cluster) > 1:
                self.postconsonantal_counts[cluster[-1]] += count
        self.manners = _classify_consonants(evidence)
        self._min_count = evidence.min_count

        # The ratio of initial to medial occurrences of each single consonant, smoothed by adding 1.
        self._initial_ratios = {
            consonant: self.initial_counts[consonant] / (self.medial_counts[consonant] + 1)
            for consonant in evidence.consonants
        }
        initial_total = sum(self.initial_counts[consonant] for consonant in evidence.consonants)
        medial_total = sum(self.medial_counts[consonant] for consonant in evidence.consonants)
        self._mean_ratio = initial_total / (medial_total + 1)

        self._observed_by_profile: Counter[_Profile] = Counter()
        self._expected_by_profile: defaultdict[_Profile, float] = defaultdict(float)
        for cluster in {**self.initial_counts, **self.medial_counts}:
            if len(cluster) == 2 and cluster[0] != cluster[1]:
                profile = self._get_profile(cluster)
                self._observed_by_profile[profile] += self.initial_counts[cluster]
                self._expected_by_profile[profile] += self._predict_initial_count(cluster)

    def implies_onset(self, cluster: str, shorter_onsets: set[str]) -> bool:
        """Return whether `cluster`, of two or more consonants, is distributed as an onset is."""
        if not {cluster[:-1], cluster[1:]} <= shorter_onsets or cluster[0] == cluster[1]:
            return False
        # A long onset may be rare only because its parts are.
        min_count = self._min_count if len(cluster) == 2 else HYPERPARAMETERS.min_syllable_part_count
        is_initial = self.initial_counts[cluster] >= min_count
        is_medial = self.medial_counts[cluster] >= min_count
        if is_medial and self._is_onglide(cluster[-1]):
            return True

        profile = self._get_profile(cluster)
        is_rising = profile[-2:] in _RISING_PROFILES
        if is_medial and is_rising and self._is_medial_allophone(cluster[0]):
            # Word beginnings are no evidence about βɾ if none has β, so it goes with bɾ and pɾ.
            return any(onset[1:] == cluster[1:] for onset in self._list_initial_clusters(profile))
        if len(cluster) > 2 or is_rising:
            return is_initial
        return is_initial and self._is_proportionally_initial(cluster)

    def is_word_initial(self, consonant: str) -> bool:
        """Return whether the initial count of `consonant` reaches the minimum, and is not negligible."""
        return self.initial_counts[consonant] >= self._min_count and not self._is_noninitial(consonant)

    def _is_proportionally_initial(self, cluster: str) -> bool:
        """Return whether `cluster` and its type begin words often enough, as one in loanwords does not."""
        profile = self._get_profile(cluster)
        min_type_count = HYPERPARAMETERS.min_initial_type_ratio * self._expected_by_profile[profile]
        min_cluster_count = HYPERPARAMETERS.min_initial_cluster_ratio * self._predict_initial_count(cluster)
        is_type_initial = self._observed_by_profile[profile] >= min_type_count
        return is_type_initial and self.initial_counts[cluster] >= min_cluster_count

    def _predict_initial_count(self, cluster: str) -> float:
        """Return how often `cluster` would begin words if it were an onset, as its first consonant is."""
        consonant = cluster[0]
        ratio = self._mean_ratio if self._is_noninitial(consonant) else self._initial_ratios[consonant]
        return self.medial_counts[cluster] * ratio

    def _list_initial_clusters(self, profile: _Profile) -> list[str]:
        frequent_clusters = (
            cluster for cluster, count in self.initial_counts.items() if count >= self._min_count
        )
        return [cluster for cluster in frequent_clusters if self._get_profile(cluster) == profile]

    def _is_onglide(self, consonant: str) -> bool:
        """Return whether `consonant` is a glide that begins rising diphthongs, as Italian j does."""
        max_count = HYPERPARAMETERS.negligible_ratio * self.postconsonantal_counts[consonant]
        return self.manners[consonant] is _Manner.GLIDE and self.initial_counts[consonant] < max_count

    def _is_medial_allophone(self, consonant: str) -> bool:
        """Return whether `consonant` begins no words and is not typically a coda, unlike German x."""
        is_typical_coda = 2 * self._final_counts[consonant] > self.medial_counts[consonant]
        return self._is_noninitial(consonant) and not is_typical_coda

    def _is_noninitial(self, consonant: str) -> bool:
        return self._initial_ratios[consonant] < HYPERPARAMETERS.negligible_ratio * self._mean_ratio

    def _get_profile(self, cluster: str) -> _Profile:
        return tuple(self.manners[consonant] for consonant in cluster)


def _classify_consonants(evidence: SyllableEvidence) -> dict[str, _Manner]:
    """Return each consonant's manner, which is `OBSTRUENT` if the chart has none of the usual features."""
    sonorants = evidence.select_segments("+", "sonorant son")
    approximants = evidence.select_segments("+", "approximant approx")
    stridents = evidence.select_segments("+", "strident strid sibilant")
    vocoids = evidence.select_segments("-", "consonantal cons")
    rhotics = evidence.select_segments("+", "rhotic") | evidence.select_segments("+", "anterior ant")
    # A later class overrides an earlier one.
    members_by_manner = {
        _Manner.OBSTRUENT: set(evidence.consonants),
        _Manner.SIBILANT: stridents - evidence.select_segments("+", "labial lab"),
        _Manner.LIQUID: sonorants | approximants,
        _Manner.GLIDE: (sonorants | approximants) & vocoids - rhotics,
        _Manner.NASAL: evidence.select_segments("+", "nasal nas") & sonorants - vocoids,
    }
    return {segment: manner for manner, members in members_by_manner.items() for segment in members}


def _select_single_onsets(evidence: SyllableEvidence, distribution: _ClusterDistribution) -> set[str]:
    """Return every consonant, except offglides and those that are mostly marked as codas between vowels."""
    marked_coda_counts = evidence.count_cluster_matches(r"[V]([C])\.(?=[V])")
    marked_onset_counts = evidence.count_cluster_matches(r"[V]\.([C])(?=[V])")
    coda_counts = evidence.count_cluster_matches("[V]([C])(?![V])", ignored=".")
    onset_counts = distribution.initial_counts + distribution.postconsonantal_counts

    onsets = set()
    for consonant in evidence.consonants:
        majority_count = distribution.medial_counts[consonant] / 2
        # The ʊ̯ of aʊ̯ is part of a diphthong: it hardly occurs unless a vowel precedes it. Suffixes make the j
        # of Russian mostly a coda too, but it begins words.
        is_offglide = (
            distribution.manners[consonant] is _Manner.GLIDE
            and coda_counts[consonant] >= evidence.min_count
            and onset_counts[consonant] < HYPERPARAMETERS.negligible_ratio * coda_counts[consonant]
            and not distribution.is_word_initial(consonant)
        )
        is_coda = is_offglide or marked_coda_counts[consonant] > majority_count
        if not is_coda or marked_onset_counts[consonant] > majority_count:
            onsets.add(consonant)
    return onsets


def _count_cluster_votes(evidence: SyllableEvidence) -> Counter[str]:
    """Count each cluster before a vowel: +1 directly after a marked boundary, and -1 with one inside it."""
    marked_clusters = evidence.count_cluster_matches(r"[V]([C]*\.[C]+)(?=[V])", ignored="'")
    votes: Counter[str] = Counter()
    for marked_cluster, count in marked_clusters.items():
        coda, onset = marked_cluster.split(".")
        votes[onset] += count
        for start in range(len(coda)):
            votes[coda[start:] + onset] -= count
    return votes
