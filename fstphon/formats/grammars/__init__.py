"""Read and write grammars and constraints. docs/formats.md describes the formats for users.

The grammar file, which is JSON:

- `serialization`: reads and writes it.
- `schema`: its layout, which msgspec validates.
- `migrations`: upgrades files in older versions of the format.
- `array_encoding`: the binary encoding of its large tables.
- `checkpoint`: saves it during learning, and loads it to resume.

Other formats:

- `constraints`: reads and writes plain-text lists of constraints.
- `onsets`: reads a list of onsets and diphthongs.
- `latex`: typesets constraints and a grammar's table.
- `latex_sketch`: typesets a grammar's sketch.
- `dot`: describes a constraint's automaton for Graphviz.
"""
