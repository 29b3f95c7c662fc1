"""The `sample` command, which draws words, minimal sets (`pairs`) or shape-matched nonwords (`like`).

This module validates the options and builds the result table. `fstphon.stimuli` does the sampling.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fstphon.api.support.arguments import parse_comma_list, resolve_count_mode
from fstphon.api.support.command import Command
from fstphon.api.support.constraint_lookup import add_named_constraints, find_constraint_index
from fstphon.core import limits
from fstphon.core.errors import (
    FstphonError,
    add_error_context,
    log,
    require,
    require_range,
    require_value,
    suggest_name,
)
from fstphon.core.messages import CommandName, Parameter, join_messages
from fstphon.core.table import Table
from fstphon.experiments.covariates import COVARIATE_NAMES, Lexicon
from fstphon.formats import FilePath, ReadOptions, TableSource, WordList, check_output, read_word_lists
from fstphon.formats.grammars.serialization import read_grammar
from fstphon.formats.tables import write_tables
from fstphon.formats.words.stress import assign_stress
from fstphon.model.grammar import Grammar
from fstphon.model.mapping_grammar import AnyGrammar
from fstphon.phonology import MORPHEME_BOUNDARY, Corpus, FeatureChart
from fstphon.phonology.ipa.alphabets import Alphabet
from fstphon.phonology.transliteration import convert_from_ipa
from fstphon.stimuli.designs import compute_nontarget_scores
from fstphon.stimuli.factorial_design import MAX_FACTORS, build_design_columns, make_cell_labels
from fstphon.stimuli.matching import MAX_STANDARDIZED_DIFFERENCE, build_balance_table
from fstphon.stimuli.request import SamplingRequest
from fstphon.stimuli.sampling import sample_words
from fstphon.stimuli.stimulus_sets import MatchingCriteria, sample_factorial_stimuli, sample_nonword_stimuli
from fstphon.stimuli.templates import parse_template
from fstphon.wfst.symbol_table import SymbolTable

DEFAULT_SAMPLE_SIZE = 20
MAX_MATCHED_SETS = 100_000
MATCHABLE_COLUMNS = ("log_prob", *COVARIATE_NAMES)


@Command(option_groups=(ReadOptions,), repeatable_options=("pairs", "match"))
def sample(
    grammar: AnyGrammar | FilePath,
    n: int | None = None,
    *,
    seed: int = 0,
    length: int | None = None,
    syllables: int | None = None,
    template: str | None = None,
    exclude: TableSource | None = None,
    unique: bool = False,
    min_score: float = -math.inf,
    max_score: float = math.inf,
    bad_under: AnyGrammar | FilePath | None = None,
    margin: float = 3.0,
    pairs: str | int | Sequence[str | int] | None = None,
    slack: float | None = None,
    like: TableSource | None = None,
    lexicon: TableSource | None = None,
    counts: str | None = None,
    match: str | Sequence[str] = (),
    balance: FilePath | None = None,
    word_column: str | int | None = ReadOptions.word_column,
    count_column: str | int | None = ReadOptions.count_column,
    skip_unknown: bool = ReadOptions.skip_unknown,
    longest_match: bool = ReadOptions.longest_match,
    alphabet: TableSource | None = ReadOptions.alphabet,
) -> Table:
    """Draw random words with a grammar's probabilities, or make matched stimuli for an experiment.

    Args:
        n: how many words, pairs or sets to draw, by default 20; with `like`, how many for each real word, by
            default 1
        length: draw only words with this many segments
        syllables: draw only words with this many syllables
        template: C, V or a class for each segment of the word, such as CVCVC or 'C[+high]{p t k}'
        exclude: a word list, such as the corpus; none of its words is drawn
        unique: draw no word twice
        min_score: the lowest log probability that a word may have
        max_score: the highest log probability that a word may have
        bad_under: a rival grammar; draw only words that it scores lower than this grammar does, by at least
            `margin`
        margin: with `bad_under`, how much lower the log probability must be under the rival
        pairs: a constraint, such as '*[αback][-αback] on [+syllabic]', or its number in the grammar; draw
            minimal pairs in which one word violates it and the other obeys it; give two to four constraints
            for a factorial design
        slack: with `pairs`, how much the words of a pair may differ in the rest of their scores; by default
            the lowest of 0, 0.5, 1, 2 and 4 that gives enough pairs
        like: a list of real words; for each, draw a nonce word with the same pattern of consonants and vowels
        lexicon: a list of real words; adds each word's length, number of neighbours in that list, and n-gram
            and positional probabilities
        counts: how to count the words of `lexicon`: types (1 each), tokens (by frequency) or log (ln of 1 +
            frequency); by default as in training
        match: with `pairs` or `like`, a column in which the paired words should be similar, such as
            neighbours; separate several with commas
        balance: a file in which to save each condition's mean scores and covariates

    Returns:
        A table with a row for each word drawn.

        - `word`: its segments, separated by spaces.
        - `log_prob`: its log probability. With `bad_under`, `rival_log_prob` is that under the rival.

        With `lexicon`:

        - `length`: its number of segments.
        - `neighbours`: the number of the lexicon's words that are one edit away.
        - `unigram`, `bigram`, `trigram`: its n-gram log probabilities, with add-one smoothing.
        - `positional_unigram`, `positional_bigram`: Vitevitch & Luce's positional probabilities.

        With `pairs`:

        - `pair`, `violates`: for one constraint, the number of the word's pair, and whether it is the
          member that violates the constraint.
        - `set`, `cell`: for several, the number of its set, and its cell, such as "none" or "A+B".
          `violates_A`, `violates_B` and so on say whether the cell violates each constraint.
        - `other_harmony`: its harmony under the other constraints, if the slack is above 0.

        With `like`, the column `like` has the real word, and `like_log_prob` and so on have its values.

    Examples:
        >>> grammar = fstphon.learn("corpora/hebrew/roots.txt", "corpora/hebrew/features.tsv", quiet=True)
        >>> nonce_words = fstphon.sample(grammar, 100, exclude="corpora/hebrew/roots.txt", unique=True)
    """
    reading = ReadOptions.from_arguments(locals())

    check_output(balance, "table")
    grammar = read_grammar(grammar)
    rival = None if bad_under is None else read_grammar(bad_under)
    chart = grammar.chart
    alphabet = reading.resolve_alphabet(chart)
    if n is None:
        n = DEFAULT_SAMPLE_SIZE if like is None else 1
    grammar, constraint_indices = _resolve_target_constraints(grammar, pairs)

    _validate_numeric_options(grammar, n, syllables, seed, slack, min_score, max_score)
    has_shape_option = any(option is not None for option in (length, template, syllables))
    if like is not None and (constraint_indices or has_shape_option):
        shape_options = join_messages(", ", map(Parameter, ["pairs", "length", "syllables"]))
        shape_options += " or " + Parameter("template")
        raise FstphonError(
            Parameter("like") + " sets each word's shape, so it cannot go with " + shape_options
        )
    match_columns = _parse_match_columns(match)
    if (match_columns or balance) and like is None and not constraint_indices:
        hint = "give " + Parameter("pairs") + " or " + Parameter("like")
        raise FstphonError("only partners can be matched or balanced", hint=hint)
    _validate_match_columns(match_columns, has_lexicon=lexicon is not None)
    if rival is not None:
        _validate_rival(rival, chart)

    like_list, exclude_list, lexicon_list = read_word_lists([like, exclude, lexicon], chart, reading)
    real_words = None
    if like_list is not None:
        like_list = assign_stress(like_list, grammar)
        real_words = like_list.select_valid_rows(chart).to_corpus(chart, limits.MAX_TRAINING_WORD_LENGTH)
    reference_lexicon = None
    if lexicon_list is not None:
        count_mode = resolve_count_mode([grammar], counts)
        reference_lexicon = Lexicon(lexicon_list.build_training_corpus(chart, count_mode))

    # Matched stimuli must be distinct nonce words, so the words of the lexicon are excluded too.
    nonce_only = bool(match_columns) or real_words is not None
    excluded_lists = [like_list, exclude_list, lexicon_list if nonce_only else None]
    length, template_mask = _parse_word_shape(grammar.symbols, length, template)
    request = SamplingRequest(
        grammar,
        np.random.default_rng(seed),
        length,
        template_mask,
        syllable_count=syllables,
        excluded_words=_collect_words(excluded_lists, chart),
        unique=unique or nonce_only,
        min_score=min_score,
        max_score=max_score,
        rival=rival,
        margin=margin,
    )

    builder = _TableBuilder(request, alphabet, MatchingCriteria(match_columns, reference_lexicon), balance)
    if real_words is not None:
        return builder.build_nonword_table(real_words, n)
    if constraint_indices:
        return builder.build_factorial_table(constraint_indices, n, slack)
    return builder.build_word_table(n)


def _resolve_target_constraints(
    grammar: Grammar, pairs: str | int | Sequence[str | int] | None
) -> tuple[Grammar, list[int]]:
    """Return a grammar that has every constraint in `pairs`, and the indices of those constraints."""
    if pairs is None:
        return grammar, []
    references = [pairs] if isinstance(pairs, str | int | np.integer) else pairs
    with add_error_context(parameter="pairs"):
        grammar = add_named_constraints(grammar, references)
        indices = [find_constraint_index(grammar, reference) for reference in references]
    if len(set(indices)) < len(indices) or len(indices) > MAX_FACTORS:
        raise FstphonError(
            Parameter("pairs")
            + f" takes 1 to {MAX_FACTORS} different constraints; got {', '.join(map(str, references))}",
            value=pairs,
        )
    return grammar, indices


def _validate_numeric_options(
    grammar: Grammar,
    n: int,
    syllables: int | None,
    seed: int,
    slack: float | None,
    min_score: float,
    max_score: float,
) -> None:
    require_range("n", n, 1, limits.MAX_SAMPLE_WORDS)
    if syllables is not None and not grammar.symbols.syllable_rule:
        hint = "use " + CommandName("learn", Parameter("syllables", True))
        raise FstphonError("this grammar has no syllables", parameter="syllables", hint=hint)
    require_range("syllables", syllables, 1)
    require_range("seed", seed, 0)
    require_value(slack is None or slack >= 0, "slack", slack, "at least 0")  # Infinity is allowed.
    require(
        min_score <= max_score,
        Parameter("min_score", min_score) + " must not be above " + Parameter("max_score", max_score),
        value=min_score,
    )


def _parse_match_columns(match: str | Sequence[str]) -> list[str]:
    """Return the distinct names in `match`, which may be both repeated and comma-separated."""
    names = []
    for text in parse_comma_list(match):
        names += parse_comma_list(text)
    return list(dict.fromkeys(names))


def _validate_match_columns(names: list[str], has_lexicon: bool) -> None:
    for name in names:
        if name not in MATCHABLE_COLUMNS:
            hint = suggest_name(name, MATCHABLE_COLUMNS)
            raise FstphonError(
                f"there is no column '{name}' to match on", parameter="match", value=name, hint=hint
            )
        require(has_lexicon or name == "log_prob", f"to match on {name}, give " + Parameter("lexicon"))


def _validate_rival(rival: Grammar, chart: FeatureChart) -> None:
    with add_error_context("the rival grammar"):
        rival.chart.encode_mask(chart.segments)  # This raises an error if the rival lacks a segment.
        hint = "use " + CommandName("import", Parameter("corpus"))
        require(rival.lengths, "it has no word lengths", hint=hint)


def _parse_word_shape(
    symbols: SymbolTable, length: int | None, template: str | None
) -> tuple[int | None, np.ndarray | None]:
    """Return the required length, and the template's mask [position, symbol]. Either may be None."""
    template_mask = None
    if template is not None:
        with add_error_context("the template", "template", template):
            template_mask = parse_template(template, symbols)
        if length not in (None, len(template_mask)):
            raise FstphonError(
                f"the template has {len(template_mask)} positions, but the length is {length}",
                parameter="template",
                value=template,
            )
        length = len(template_mask)
    require_range("length", length, 1, limits.MAX_TRAINING_WORD_LENGTH)
    return length, template_mask


def _collect_words(word_lists: list[WordList | None], chart: FeatureChart) -> frozenset[str]:
    words: set[str] = set()
    for word_list in word_lists:
        if word_list is not None:
            words.update(word_list.to_corpus(chart).format_words())
    return frozenset(words)


@dataclass(frozen=True)
class _TableBuilder:
    """Draws one of the three kinds of sample, and builds its result table."""

    request: SamplingRequest
    alphabet: Alphabet
    criteria: MatchingCriteria
    balance_path: FilePath | None

    def build_word_table(self, word_count: int) -> Table:
        return Table(self._build_word_columns(sample_words(self.request, word_count)))

    def build_factorial_table(
        self, constraint_indices: list[int], set_count: int, slack: float | None
    ) -> Table:
        """Return a table with a row for each cell of each set."""
        self._validate_set_count(set_count)
        stimuli = sample_factorial_stimuli(self.request, constraint_indices, set_count, slack, self.criteria)
        cell_labels = make_cell_labels(len(constraint_indices))
        words = stimuli.words.reshape(set_count * len(cell_labels), -1)
        columns = self._build_word_columns(words)
        if stimuli.slack:
            grammar = self.request.grammar
            corpus = self.request.build_corpus(words)
            violations = grammar.count_violations(corpus)
            other_harmony, *_ = compute_nontarget_scores(grammar, corpus, violations, constraint_indices)
            columns["other_harmony"] = other_harmony
        self._report_balance(columns, cell_labels)

        leading_columns = {name: columns[name] for name in ("word", "log_prob")}
        return Table(leading_columns | build_design_columns(set_count, len(constraint_indices)) | columns)

    def build_nonword_table(self, real_words: Corpus, nonwords_per_word: int) -> Table:
        """Return a table with a row for each nonword. Its "like" columns describe the real word."""
        if self.request.grammar.chart.syllabic_feature is None:
            log.warning("The chart has no feature 'syllabic', so a word's shape is only its length.")
        set_count = nonwords_per_word * len(real_words)
        require(
            set_count <= limits.MAX_SAMPLE_WORDS,
            f"at most {limits.MAX_SAMPLE_WORDS:,} words can be drawn; got {set_count:,}",
            parameter="n",
        )
        self._validate_set_count(set_count)

        real_words = real_words.select_words(np.repeat(np.arange(len(real_words)), nonwords_per_word))
        sets = sample_nonword_stimuli(self.request, real_words, self.criteria)
        # Real words and nonwords alternate in these columns.
        columns = self._build_word_columns(sets.reshape(2 * set_count, -1))
        self._report_balance(columns, ["real", "nonword"])

        table_columns = {name: values[1::2] for name, values in columns.items()}
        for name, values in columns.items():
            table_columns["like" if name == "word" else f"like_{name}"] = values[::2]
        return Table(table_columns)

    def _validate_set_count(self, set_count: int) -> None:
        if self.criteria.covariate_names and set_count > MAX_MATCHED_SETS:
            raise FstphonError(
                f"at most {MAX_MATCHED_SETS:,} sets can be matched; got {set_count:,}", parameter="n"
            )

    def _build_word_columns(self, words: np.ndarray) -> dict[str, Any]:
        """Return the spelling, scores and lexical covariates of `words` [word, position]."""
        corpus = self.request.build_corpus(words)
        columns = {
            "word": convert_from_ipa(corpus.format_words(MORPHEME_BOUNDARY), self.alphabet),
            "log_prob": self.request.compute_log_prob(words),
        }
        if self.request.rival is not None:
            columns["rival_log_prob"] = self.request.compute_log_prob(words, self.request.rival)
        if self.criteria.lexicon is not None:
            columns |= self.criteria.lexicon.compute_covariates(corpus)
        return columns

    def _report_balance(self, columns: dict[str, Any], cell_labels: list[str]) -> None:
        """Log and save each cell's means, if there are covariates or a balance file is requested."""
        match_columns = self.criteria.covariate_names
        if not match_columns and self.criteria.lexicon is None and not self.balance_path:
            return
        covariates = {
            name: values.reshape(-1, len(cell_labels)) for name, values in columns.items() if name != "word"
        }
        table = build_balance_table(covariates, cell_labels, match_columns)
        log.info(f"Means of each cell:\n{table.format_text()}")

        unbalanced_names = [
            row["covariate"]
            for row in table
            if row["matched"] and row["difference_in_sd"] > MAX_STANDARDIZED_DIFFERENCE
        ]
        if unbalanced_names:
            log.warning(
                f"The cells still differ by more than {MAX_STANDARDIZED_DIFFERENCE} standard deviations in "
                f"{', '.join(unbalanced_names)}. Match on fewer columns, or loosen the conditions."
            )
        if self.balance_path is not None:
            write_tables(table, self.balance_path)
