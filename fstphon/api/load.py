"""The public function `load`, which has no command of its own."""

from fstphon.api.grammar import Grammar, MappingGrammar, convert_grammar
from fstphon.formats import FilePath
from fstphon.formats.grammars.serialization import read_any_grammar


def load(path: FilePath) -> Grammar | MappingGrammar:
    """Read a grammar that this or any earlier version saved.

    Args:
        path: The grammar's JSON file.

    Returns:
        A `MappingGrammar` if the file has faithfulness constraints, and otherwise a `Grammar`.
    """
    return convert_grammar(read_any_grammar(path))
