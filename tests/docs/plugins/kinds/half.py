"""An example notation, *Half, which gives half a violation for each segment."""

from fstphon.constraints.constraint import Constraint, PatternTerm
from fstphon.phonology.pattern import WILDCARD


def can_parse(text):
    return text == "*Half"


def parse_constraint(text, chart, tier):
    return Constraint(text, tier, (PatternTerm((WILDCARD,), 0.5),))
