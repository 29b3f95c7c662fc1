"""`illustrate_grammar`, which stores in a finished grammar what its description needs from the corpus."""

from dataclasses import replace

from fstphon.description.corpus_profile import build_corpus_profile
from fstphon.description.exceptions import SpellingLookup, select_exceptions
from fstphon.description.excluded_examples import find_excluded_examples
from fstphon.model.grammar import Grammar
from fstphon.phonology import Corpus


def illustrate_grammar(
    grammar: Grammar, corpus: Corpus, find_spellings: SpellingLookup | None = None
) -> Grammar:
    """Return `grammar` with a `corpus_profile`, and with each constraint's exceptions and excluded example.

    Args:
        grammar: A grammar with its final weights and types.
        corpus: Its distinct training words.
        find_spellings: The source of their spellings, if there is one.
    """
    encoded_corpus = grammar.encode_words(corpus)
    all_exceptions = select_exceptions(grammar, encoded_corpus, find_spellings)
    excluded_examples = find_excluded_examples(grammar, range(len(grammar.entries)), encoded_corpus)
    entries = tuple(
        replace(
            entry,
            examples=exceptions.examples,
            example_spellings=exceptions.spellings,
            violating_words=exceptions.word_count,
            excluded_example=excluded_example,
        )
        for entry, exceptions, excluded_example in zip(grammar.entries, all_exceptions, excluded_examples)
    )
    profile = build_corpus_profile(encoded_corpus, grammar.symbols)
    return grammar.replace_metadata(entries=entries, corpus_profile=profile)
