"""Schemas are the shapes of candidate constraint that a search covers.

- `base`: `Schema`, which defines a shape, and from which its automaton and its counts are derived.
- `sequence`: *X, *XY, *XYZ and longer sequences of natural classes.
- `identity`: *X_iα_i and related shapes, which compare two whole segments.
- `agreement`: *[X,αF][Y,±αF] and related shapes, which compare two segments in one feature.

To add a shape, add a module that defines this function. Every module except `base` is loaded by file name::

    def generate_schemas(chart, tier, settings) -> Iterable[Schema]

`CandidateSpace` omits the schemas that are longer than the tier allows, or that the method's `allows_schema`
rejects.

Modules are loaded in alphabetical order, which fixes the order in which candidates are scanned. The choice of
a single best candidate does not depend on that order, because ties are broken by an explicit key. The last
digits of counts can, and so can the order of tied candidates in `search.batch_selection`. Renaming a module
can therefore change a learned grammar.
"""
