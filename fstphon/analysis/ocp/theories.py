"""Define the five theories of OCP-Place that Wilson & Obdeyn 2009 compare, and three from their footnotes.

`OcpFeatures.from_chart` selects the features, `parse_harmonic_terms` interprets Coetzee & Pater's Harmonic
Grammar weights, and `build_theories` builds a `Theory` for each name in `THEORY_NAMES`.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fstphon.constraints.kinds.ocp_place import OcpTerm
from fstphon.core.errors import FstphonError, require
from fstphon.core.messages import Parameter
from fstphon.phonology import FeatureChart

MAIN_THEORY_NAMES = ("weighted-features", "cp-maxent", "cp-harmony", "cp-acceptability", "fpb-similarity")
THEORY_NAMES = (*MAIN_THEORY_NAMES, "fpb-logistic", "contrast", "ungated")
FAITHFULNESS_CONSTRAINT_NAME = "IDENT-PLACE"

# Coetzee & Pater's abbreviations, each with the names that a chart may use for it, in order of preference.
# A "+" joins several columns into one feature.
_PLACE_ALIASES = {
    "P": "labial lab",
    "T": "coronal cor",
    "K": "dorsal dor dors",
    "H": "pharyngeal phar pharyn",
}
_SUBSIDIARY_ALIASES = {
    "SON": "sonorant son",
    "STRIC": "narrow+intermediate+wide stricture continuant+approximant cont+approx continuant cont",
    "VCE": "voice voi voiced",
    "PRE": "prenasal prenasalized prenasalised prenasalization prenas",
}
_ALL_ALIASES = _PLACE_ALIASES | _SUBSIDIARY_ALIASES | {"EMPH": "emphatic emph pharyngealized"}

# A constraint name has a repeated place and an optional subsidiary feature, as in *P-P or *T-T-SON.
_CONSTRAINT_NAME_PATTERN = re.compile(r"\*?(?P<place>.+?)-(?P=place)(?:-(?P<subsidiary>.+))?")

# Similarity is multiplied by this in `fpb-logistic`, so that the default prior allows a steep curve.
SIMILARITY_SCALE = 10
# The optimum of `contrast` may lie at the kink of max(0, x), so it is smoothed to (x + sqrt(x² + ε)) / 2.
# This ε changes a penalty by at most 0.00005.
CONTRAST_SMOOTHING = 1e-8


@dataclass(frozen=True)
class Theory:
    """A function from a pair of consonants to its penalty, with free parameters.

    In a linear theory, each measure is a constraint and the parameters are the constraints' weights. A
    nonlinear theory computes the penalty from the measures with `penalty_function`.

    Attributes:
        measures: The numeric properties of a pair, each as the terms whose violations are summed.
        parameter_names: The name of each parameter, by which its prior is looked up. The weight of a feature
            is named after that feature.
        penalty_function: None for a linear theory. Otherwise, a function from measure values [pair, measure]
            and parameters [parameter, batch] to penalties [pair, batch]. It must be complex-analytic in the
            parameters, because it is differentiated by the complex-step method.
    """

    measures: list[list[OcpTerm]]
    parameter_names: list[str]
    penalty_function: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


@dataclass(frozen=True)
class OcpFeatures:
    """The features of a chart that the theories refer to.

    Attributes:
        places: The place features.
        subsidiary: The other features in which agreement may add to the penalty of a homorganic pair. Each
            consists of one or more chart columns.
        exempt: Pairs that differ only in these features do not violate OCP-Place.
    """

    places: tuple[str, ...]
    subsidiary: tuple[tuple[str, ...], ...]
    exempt: tuple[str, ...]

    @property
    def subsidiary_names(self) -> list[str]:
        """The name of each subsidiary feature, with its columns joined by "+"."""
        return ["+".join(columns) for columns in self.subsidiary]

    @property
    def names(self) -> list[str]:
        """The names of the place features, followed by those of the subsidiary features."""
        return [*self.places, *self.subsidiary_names]

    @classmethod
    def from_chart(
        cls, chart: FeatureChart, places: list[str] | None, subsidiary: list[str] | None, exempt: list[str]
    ) -> "OcpFeatures":
        """Resolve feature names against `chart`. None selects those of the paper's features that it has."""
        place_columns: list[str] = []
        for columns in _resolve_features(chart, places, _PLACE_ALIASES):
            place_columns += columns
        require(
            place_columns,
            "which features are places?",
            hint="Name them with " + Parameter("places") + f". The chart has: {', '.join(chart.features)}",
        )
        return cls(
            places=tuple(place_columns),
            subsidiary=_resolve_features(chart, subsidiary, _SUBSIDIARY_ALIASES),
            exempt=tuple(chart.resolve_feature(name) for name in exempt),
        )


def _resolve_features(
    chart: FeatureChart, names: Sequence[str] | None, default_aliases: Mapping[str, str]
) -> tuple[tuple[str, ...], ...]:
    """Return the chart columns of each distinct named feature, or of each default that the chart has."""
    if names is None:
        defaults = [chart.find_feature_columns(aliases) for aliases in default_aliases.values()]
        return tuple(columns for columns in defaults if columns)
    return tuple(dict.fromkeys(_resolve_columns(chart, name) for name in names))


def _resolve_columns(chart: FeatureChart, name: str) -> tuple[str, ...]:
    return tuple(chart.resolve_feature(column) for column in name.split("+"))


def _resolve_abbreviation(chart: FeatureChart, name: str) -> tuple[str, ...]:
    """Return the chart columns for one of Coetzee & Pater's abbreviations, or for a chart's feature name."""
    return chart.find_feature_columns(_ALL_ALIASES.get(name.upper(), "")) or _resolve_columns(chart, name)


def parse_harmonic_terms(
    weights: Mapping[str, float], chart: FeatureChart
) -> tuple[list[OcpTerm], float | None]:
    """Convert Harmonic Grammar weights to OCP-Place terms.

    Args:
        weights: The weight of each constraint, named as in equation 5 (such as *T-T-SON) or IDENT-PLACE.
        chart: The chart whose features the names refer to.

    Returns:
        A term for each OCP-Place constraint, with its weight as the coefficient; and the weight of
        IDENT-PLACE, or None if there is none.
    """
    terms = []
    faithfulness_weight = None
    for name, weight in weights.items():
        if name.upper() == FAITHFULNESS_CONSTRAINT_NAME:
            faithfulness_weight = weight
            continue
        match = _CONSTRAINT_NAME_PATTERN.fullmatch(name)
        if not match:
            raise FstphonError(
                f"'{name}' should be {FAITHFULNESS_CONSTRAINT_NAME} or a constraint such as *P-P or *T-T-SON"
            )
        place = _resolve_abbreviation(chart, match["place"])
        subsidiary = _resolve_abbreviation(chart, match["subsidiary"]) if match["subsidiary"] else ()
        terms.append(OcpTerm(place, subsidiary, coefficient=weight))
    require(terms, "there are no OCP-Place weights, such as one for *P-P")
    return terms, faithfulness_weight


def build_theories(
    features: OcpFeatures, harmonic_terms: list[OcpTerm], faithfulness_weight: float | None
) -> dict[str, Theory]:
    """Build every theory whose inputs are available, in the order of `THEORY_NAMES`.

    Args:
        features: The features that the theories refer to.
        harmonic_terms: The terms from `parse_harmonic_terms`. `cp-harmony` and `cp-acceptability` need them.
        faithfulness_weight: The weight of IDENT-PLACE. `cp-acceptability` needs it.
    """
    places = features.places
    subsidiary = features.subsidiary
    build_term = partial(OcpTerm, exempt=features.exempt)

    shared_place = [[build_term((place,))] for place in places]
    homorganic_agreement = [[build_term(places, feature)] for feature in subsidiary]
    agreement_by_place = [[build_term((place,), feature)] for place in places for feature in subsidiary]
    ungated_agreement = [[build_term((), feature)] for feature in subsidiary]
    similarity = [[build_term(places, similarity=True)]]

    theories = {
        "weighted-features": Theory(shared_place + homorganic_agreement, features.names),
        "cp-maxent": Theory(
            shared_place + agreement_by_place, list(places) + features.subsidiary_names * len(places)
        ),
        "fpb-similarity": Theory(similarity, [""]),
        "fpb-logistic": Theory(similarity, ["height", "steepness", "midpoint"], _compute_logistic_penalty),
        "contrast": Theory(_build_contrast_measures(features), features.names, _compute_contrast_penalty),
        "ungated": Theory(
            shared_place + homorganic_agreement + ungated_agreement,
            [*features.names, "share"],
            _compute_ungated_penalty,
        ),
    }
    if harmonic_terms:
        markedness_terms = [replace(term, exempt=features.exempt) for term in harmonic_terms]
        theories["cp-harmony"] = Theory([markedness_terms], [""])
        if faithfulness_weight is not None:
            # The penalty is minus the acceptability: markedness minus the cost of changing a place.
            faithfulness_term = build_term((), coefficient=-faithfulness_weight)
            theories["cp-acceptability"] = Theory([[*markedness_terms, faithfulness_term]], [""])
    return {name: theories[name] for name in THEORY_NAMES if name in theories}


def _build_contrast_measures(features: OcpFeatures) -> list[list[OcpTerm]]:
    """Build δ of footnote 12 for each feature.

    For a homorganic pair, δ is 1 if the consonants agree in the feature and -1 if they differ, except that it
    is 0 for a place that neither has. For any other pair it is 0.
    """
    build_term = partial(OcpTerm, exempt=features.exempt)
    minus_one = build_term(features.places, coefficient=-1)
    measures = []
    for place in features.places:
        measures.append([build_term((place,)), build_term(features.places, (place,)), minus_one])
    for feature in features.subsidiary:
        measures.append([build_term(features.places, feature, coefficient=2), minus_one])
    return measures


def _compute_logistic_penalty(similarity: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Compute height / (1 + exp(-steepness (10 similarity - midpoint))), as in footnote 28."""
    height, steepness, midpoint = parameters
    return height * (1 + np.tanh(steepness * (SIMILARITY_SCALE * similarity - midpoint) / 2)) / 2


def _compute_contrast_penalty(measure_values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Compute a smoothed max(0, Σ w δ), as in footnote 12."""
    weighted_sum = measure_values @ weights
    return (weighted_sum + np.sqrt(weighted_sum**2 + CONTRAST_SMOOTHING)) / 2


def _compute_ungated_penalty(measure_values: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Compute the penalty of footnote 14.

    It is that of Weighted Features, plus a proportion (the last parameter) of the weights of the subsidiary
    features in which the pair agrees, whether or not it is homorganic.
    """
    weights = parameters[:-1]
    proportion = parameters[-1]
    gated_values, ungated_values = np.hsplit(measure_values, [len(weights)])
    place_count = len(weights) - ungated_values.shape[1]
    return gated_values @ weights + proportion * (ungated_values @ weights[place_count:])
