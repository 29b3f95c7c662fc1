"""Names sets of segments by what they contain, whatever the chart's features are called.

- `phonetics`: identifies a chart's symbols as IPA or ARPABET sounds.
- `textbook_classes`: the definitions of names such as "voiced stop".
- `prosodic_modifiers`: the stress and tone that a set of vowels shares.
- `noun_phrases`: the structure of a name, and its singular and plural.
- `segment_names`: the search for the shortest name of a set of segments.
- `symbol_names`: adds syllable roles and weights to those names.
"""
