"""This module defines `CandidateSpace`, the set of all candidates on one tier and in one morpheme domain.

The entry point is `build_candidate_spaces`. It does not import numba, so `check` can report a search's size.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import product

import numpy as np

from fstphon.constraints.constraint import ACROSS_MORPHEMES, WITHIN_MORPHEMES, Constraint, Tier
from fstphon.core import limits, plugins
from fstphon.core.errors import LimitError, require
from fstphon.core.messages import Parameter
from fstphon.learning import schemas as schema_package
from fstphon.learning.candidates.class_inventory import ClassFilter, ClassInventory
from fstphon.learning.candidates.grid import CandidateGrid, Slot, build_linked_slot
from fstphon.learning.candidates.index import CandidateIndex
from fstphon.learning.candidates.policy import SearchPolicy
from fstphon.learning.candidates.template import SchemaTemplate, make_placeholder_class
from fstphon.learning.ngram_scope import NgramScope
from fstphon.learning.schemas.base import FEATURE_VALUE_COMPLEXITY, Schema
from fstphon.model.settings import Settings
from fstphon.phonology.natural_classes import NaturalClass
from fstphon.phonology.pattern import WORD_BOUNDARY
from fstphon.wfst.symbol_table import SymbolTable

# A tier adds as much complexity as a feature value, and a morpheme domain half as much.
TIER_COMPLEXITY = FEATURE_VALUE_COMPLEXITY
DOMAIN_COMPLEXITY = FEATURE_VALUE_COMPLEXITY // 2


def list_domains(symbols: SymbolTable) -> tuple[str, ...]:
    """Return the morpheme domains to search. The empty string is the unrestricted domain."""
    return ("", WITHIN_MORPHEMES, ACROSS_MORPHEMES) if symbols.has_morphemes else ("",)


def build_candidate_spaces(
    symbols: SymbolTable, settings: Settings, policy: SearchPolicy, extra_tiers: Sequence[Tier] = ()
) -> list["CandidateSpace"]:
    """Build a space for each domain of the default tier, `extra_tiers` and `settings.tiers`.

    A tier in `settings` replaces any other with the same members. A tier is omitted if it is empty or its
    maximum length is 0.
    """
    for tier in settings.tiers:
        require(not tier.element.needs_weight(symbols), f"the tier {tier.text} cannot be searched")
    user_tiers = {tier.get_member_mask(symbols): tier for tier in settings.tiers}
    require(len(user_tiers) == len(settings.tiers), "two of the tiers hold the same segments; give each once")
    tiers = {tier.get_member_mask(symbols): tier for tier in (Tier(), *extra_tiers)} | user_tiers

    spaces = []
    for member_mask, tier in tiers.items():
        max_length = settings.max_length if tier.max_length is None else tier.max_length
        for domain in list_domains(symbols):
            if member_mask and max_length >= _get_min_length(domain):
                spaces.append(CandidateSpace(symbols, tier, domain, settings, policy))
    return spaces


def _get_min_length(domain: str) -> int:
    # A domain restricts what may lie between positions, so it needs two.
    return 2 if domain else 1


class CandidateSpace:
    """All the candidates on one tier and in one morpheme domain.

    A candidate is a schema index and an array of class indices, which `CandidateIndex` describes.

    Attributes:
        symbols: The alphabet of the grammar.
        tier: The candidates' tier.
        domain: The candidates' morpheme domain, or "" if they are unrestricted.
        tier_bitset: The bit mask of the tier's base symbols, which do not follow a morpheme boundary.
        ngram_order: The n of the n-gram tables that the candidates are counted in.
        classes: The natural classes, then the word boundary, then any complements.
        schemas: The shapes of the candidates.
        candidate_index: `classes` and `schemas` as arrays.
        grids: A partition of the candidates into Cartesian products.
    """

    def __init__(
        self, symbols: SymbolTable, tier: Tier, domain: str, settings: Settings, policy: SearchPolicy
    ) -> None:
        self.symbols = symbols
        self.tier = tier
        self.domain = domain
        self._settings = settings
        self._policy = policy
        self._max_length = tier.max_length or settings.max_length
        self.ngram_order = max(self._max_length, 2)

        self._slot_cache: dict[ClassFilter, Slot] = {}
        self._template_cache: dict[tuple[int, tuple[bool, ...]], SchemaTemplate | None] = {}

        self._inventory = ClassInventory(symbols, tier, domain, settings, policy)
        self.tier_bitset = self._inventory.tier_bitset
        self.scope = NgramScope(self.tier_bitset, self.ngram_order, domain)
        self.classes = self._inventory.classes
        self._check_size()

        self.schemas = self._load_schemas()
        self.candidate_index = CandidateIndex.from_schemas(
            self.classes, self.schemas, self.ngram_order, symbols, self.tier_bitset
        )
        self._complexity_table = self._build_complexity_table()
        self._is_valid_second_class = self._build_second_class_mask()
        self.grids = self._build_grids()

    @cached_property
    def counts_by_complexity(self) -> np.ndarray:
        """The number of candidates of each complexity."""
        counts = np.zeros(1)
        for grid in self.grids:
            # Complexity is a sum over independent slots, so its histogram is the convolution of theirs.
            grid_counts = reduce(np.convolve, map(np.bincount, self.compute_slot_complexities(grid)))
            counts = np.pad(counts, (0, max(len(grid_counts) - len(counts), 0)))
            counts[: len(grid_counts)] += grid_counts
        return counts

    @cached_property
    def class_feature_mask(self) -> np.ndarray:
        """Whether the description of each class mentions each feature, bool [class, feature]."""
        features = self.symbols.features
        return np.array(
            [np.isin(features, [value[1:] for value in option.values]) for option in self.classes]
        )

    def compute_complexities(self, schema_indices: np.ndarray, class_indices: np.ndarray) -> np.ndarray:
        """Return each candidate's complexity: the length of its description in halves of a feature value."""
        positions = np.arange(self.ngram_order)
        return self._complexity_table[schema_indices[:, None], positions, class_indices].sum(axis=1)

    def compute_slot_complexities(self, grid: CandidateGrid) -> list[np.ndarray]:
        """Return, for each of `grid.slots`, what each option adds to a candidate's complexity."""
        slot_name_by_position = np.array(list(grid.slot_names.rjust(self.ngram_order)))
        complexities = []
        for name, slot in grid.slots_by_name.items():
            schema_indices = grid.schema_index if slot.schema_indices is None else slot.schema_indices
            by_position = self._complexity_table[schema_indices, :, slot.class_indices]
            complexities.append(by_position[:, slot_name_by_position == name].sum(axis=1))

        padding = [np.zeros(1, int)] * grid.padding_slot_count
        return [complexities[0], *padding, *complexities[1:]]

    def compute_valid_mask(self, schema_indices: np.ndarray, class_indices: np.ndarray) -> np.ndarray:
        """Return whether each candidate's schema accepts the class in its second linked position.

        A grid's slots are independent, so it contains a few combinations that the schema rejects.
        """
        second_positions = self.candidate_index.second_linked[schema_indices]
        second_classes = class_indices[np.arange(len(schema_indices)), second_positions]
        return self._is_valid_second_class[schema_indices, second_classes]

    def build_constraint(self, schema_index: int, class_indices: np.ndarray) -> Constraint:
        """Return one candidate as a `Constraint`."""
        schema = self.schemas[schema_index]
        elements = [natural_class.element for natural_class in self._get_classes(schema, class_indices)]
        return Constraint.from_pattern(schema.build_pattern(elements), self.tier, self.domain)

    def compute_template_ids(self, schema_indices: np.ndarray, class_indices: np.ndarray) -> np.ndarray:
        """Return integers that are equal for candidates with the same schema and # in the same positions."""
        is_boundary = class_indices == self._inventory.boundary_index
        starts_with_boundary = is_boundary[:, :-1].any(axis=1)
        ends_with_boundary = is_boundary[:, -1]
        return 4 * schema_indices + 2 * starts_with_boundary + ends_with_boundary

    def get_template(self, schema_index: int, class_indices: np.ndarray) -> SchemaTemplate | None:
        """Return the template for all candidates with this one's template ID, or None if it is too large."""
        schema = self.schemas[schema_index]
        classes = self._get_classes(schema, class_indices)
        is_boundary = tuple(natural_class.is_boundary for natural_class in classes)
        key = (schema_index, is_boundary)
        if key not in self._template_cache:
            self._template_cache[key] = self._build_template(schema, is_boundary)
        return self._template_cache[key]

    def get_tie_break_key(self, schema_index: int, class_indices: np.ndarray) -> tuple:
        """Return a sort key that is smaller for the preferred of two tied candidates. See docs/model.md."""
        schema = self.schemas[schema_index]
        classes = self._get_classes(schema, class_indices)
        segment_classes = [natural_class for natural_class in classes if not natural_class.is_boundary]
        pattern = schema.build_pattern([natural_class.element for natural_class in classes])

        has_complement = any(natural_class.is_complement for natural_class in classes)
        feature_value_count = sum(len(element.values) for element in pattern)
        member_count = sum(natural_class.member_mask.bit_count() for natural_class in segment_classes)
        chart_order = [
            (not natural_class.is_boundary, natural_class.value_indices) for natural_class in classes
        ]
        return (
            not self.tier.is_default,
            bool(self.domain),
            schema.TIE_BREAK_RANK,
            has_complement,
            len(segment_classes),
            feature_value_count,
            -member_count,
            len(classes),
            chart_order,
            # These are arbitrary, and make the order total.
            (type(schema).__name__, schema, len(self.tier.text), self.tier.text, self.domain),
        )

    def _get_classes(self, schema: Schema, class_indices: np.ndarray) -> list[NaturalClass]:
        """Return the class at each position of one candidate, without the padding."""
        return [self.classes[index] for index in class_indices[-len(schema.slot_names) :]]

    def _build_template(self, schema: Schema, is_boundary: tuple[bool, ...]) -> SchemaTemplate | None:
        distinct_names = list(dict.fromkeys(schema.slot_names))
        elements = [
            WORD_BOUNDARY if is_boundary[position] else make_placeholder_class(distinct_names.index(name))
            for position, name in enumerate(schema.slot_names)
        ]
        padding_length = self.ngram_order - len(schema.slot_names)
        class_positions = [padding_length + schema.slot_names.index(name) for name in distinct_names]
        try:
            constraint = Constraint.from_pattern(schema.build_pattern(elements), self.tier, self.domain)
            return SchemaTemplate.from_constraint(constraint, self.symbols, class_positions)
        except LimitError:
            return None

    # Construction

    def _check_size(self) -> None:
        max_features = self._policy.get_max_class_features(self._settings, self._max_length)
        class_count = len(self._inventory.select_classes(ClassFilter(max_features=max_features)))
        candidate_count = class_count**self._max_length
        ngram_count = (self.tier_bitset.bit_count() + 1) ** self._max_length
        if candidate_count > limits.MAX_CANDIDATES or ngram_count > limits.MAX_NGRAM_CELLS:
            raise LimitError(
                f"the tier {self.tier.text} has {candidate_count:.2g} candidates and {ngram_count:.2g} "
                f"n-grams; the limits are {limits.MAX_CANDIDATES:.0g} and {limits.MAX_NGRAM_CELLS:.0g}",
                hint="reduce " + Parameter("max_length") + ", or the number of features or segments",
            )

    def _load_schemas(self) -> list[Schema]:
        schemas: list[Schema] = []
        for name in plugins.list_plugin_names(schema_package):
            module = plugins.load_plugin(schema_package, name)
            module_schemas = module.generate_schemas(self.symbols, self.tier, self._settings)
            schemas += filter(self._is_searchable, module_schemas)
        return schemas

    def _is_searchable(self, schema: Schema) -> bool:
        return (
            self._policy.allows_schema(schema, self._settings)
            and _get_min_length(self.domain) <= len(schema.slot_names) <= self._max_length
            and len(self._inventory.get_linkable_indices(schema, ClassFilter())) > 0
        )

    def _build_complexity_table(self) -> np.ndarray:
        """Return the terms [schema, position, class] of a candidate's complexity. Padding adds nothing."""
        table = np.zeros((len(self.schemas), self.ngram_order, len(self.classes) + 1), np.int8)
        class_complexities = np.array([natural_class.complexity for natural_class in self.classes])
        edge_complexities = np.full(len(self.classes), self._policy.long_candidate_edge_complexity, np.int8)
        edge_complexities[self._inventory.boundary_index] = 0
        for index, schema in enumerate(self.schemas):
            length = len(schema.slot_names)
            table[index, -length:, :-1] = schema.compute_complexities(class_complexities)
            if schema.is_long_sequence:
                table[index, [-length, -1], :-1] += edge_complexities

        # Every candidate has a last position, so the tier and the domain are counted there.
        if not self.tier.is_default:
            table[:, -1] += TIER_COMPLEXITY
        if self.domain:
            table[:, -1] += DOMAIN_COMPLEXITY
        return table

    def _build_second_class_mask(self) -> np.ndarray:
        """Return booleans [schema, class]: the schema accepts the class in its second linked position."""
        is_valid = np.ones((len(self.schemas), len(self.classes) + 1), bool)
        for index, schema in enumerate(self.schemas):
            linked_slot_names = {schema.slot_names[position] for position in schema.linked_positions}
            if len(linked_slot_names) == 2:
                is_valid[index] = False
                is_valid[index, self._inventory.get_linkable_indices(schema, ClassFilter())] = True
        return is_valid

    def _build_grids(self) -> list[CandidateGrid]:
        schemas_by_layout: dict[tuple[str, tuple[int, ...]], list[int]] = {}
        for index, schema in enumerate(self.schemas):
            schemas_by_layout.setdefault((schema.slot_names, schema.linked_positions), []).append(index)

        grids: list[CandidateGrid] = []
        for (slot_names, linked_positions), schema_indices in schemas_by_layout.items():
            for filters in self._generate_slot_filters(slot_names, linked_positions):
                if all(self._inventory.select_classes(class_filter) for class_filter in filters.values()):
                    grids += self._generate_grids(slot_names, linked_positions, schema_indices, filters)
        return grids

    def _generate_slot_filters(
        self, slot_names: str, linked_positions: tuple[int, ...]
    ) -> Iterator[dict[str, ClassFilter]]:
        """Partition one layout's candidates into Cartesian products, and yield the slots' filters for each.

        Two rules make slots depend on each other: at most one has a complement, and under the trigram
        limitation at least one has a licensed class. So there is one product for each choice of the slot with
        the complement, if any, and of the first slot with a licensed class.
        """
        linked_names = [slot_names[position] for position in linked_positions]
        ordered_names = list(dict.fromkeys([*linked_names, *slot_names]))
        edge_names = {slot_names[0], slot_names[-1]} - set(linked_names) if len(slot_names) > 1 else set()
        max_features = self._policy.get_max_class_features(self._settings, len(slot_names))
        needs_license = self._settings.trigram_limitation is not None and len(slot_names) > 2
        first_licensed_indices = range(len(ordered_names)) if needs_license else [-1]

        for complement_name, first_licensed_index in product([None, *ordered_names], first_licensed_indices):
            filters = {}
            for index, name in enumerate(ordered_names):
                is_licensed = None if index > first_licensed_index else index == first_licensed_index
                if name == complement_name:
                    filters[name] = ClassFilter("complement", is_licensed, max_features)
                elif name in edge_names:
                    filters[name] = ClassFilter("edge", is_licensed, max_features)
                else:
                    filters[name] = ClassFilter("inner", is_licensed, max_features)
            yield filters

    def _generate_grids(
        self,
        slot_names: str,
        linked_positions: tuple[int, ...],
        schema_indices: list[int],
        filters: dict[str, ClassFilter],
    ) -> Iterator[CandidateGrid]:
        """Yield one grid for each schema without a relation, or one for all the schemas that have one."""
        slots = {name: self._get_slot(class_filter) for name, class_filter in filters.items()}
        if not linked_positions:
            for schema_index in schema_indices:
                yield CandidateGrid(self.candidate_index, schema_index, slot_names, linked_positions, slots)
            return

        first_name, second_name = (slot_names[position] for position in linked_positions)
        classes_by_schema = {
            index: self._inventory.get_linkable_indices(self.schemas[index], filters[first_name])
            for index in schema_indices
        }
        slots[first_name], cell_ids = build_linked_slot(
            classes_by_schema, first_name == second_name, self.candidate_index
        )
        if len(cell_ids):
            yield CandidateGrid(
                self.candidate_index, schema_indices[0], slot_names, linked_positions, slots, cell_ids
            )

    def _get_slot(self, class_filter: ClassFilter) -> Slot:
        if class_filter not in self._slot_cache:
            class_indices = self._inventory.get_indices(self._inventory.select_classes(class_filter))
            self._slot_cache[class_filter] = Slot.from_classes(class_indices, self.candidate_index)
        return self._slot_cache[class_filter]
