"""`typeset_sketch`, which sets the sketch of a grammar as LaTeX paragraphs that need no package."""

from fstphon.description.overview import NO_BREAK_SPACE
from fstphon.description.sketch import Sketch, SketchEntry
from fstphon.formats.grammars.latex import typeset_constraint
from fstphon.formats.latex import IPA_FONT_COMMENT, escape_breakable_text

_LEGEND = "Each entry has a made-up word, with any offending sounds underlined."
_MISSING_FONT_NOTICE = (
    r"\noindent The description of this grammar has phonetic symbols, so it needs XeLaTeX or LuaLaTeX with "
    r"the package fontspec.\par\medskip"
)


def typeset_sketch(sketch: Sketch) -> str:
    """Return a fragment to \\input. It has no sectioning commands, so it fits in any document or float."""
    lines = [r"\begingroup\raggedright\parskip=0pt", _escape_text(sketch.summary) + r"\par\smallskip"]
    for label, text in sketch.overview:
        lines.append(rf"\hangindent=2em \textbf{{{label}.}} {_escape_text(text)}\par")
    for part in sketch.parts:
        legend = f" {_LEGEND}" if part is sketch.parts[0] and sketch.has_excluded_words else ""
        lines.append(rf"\bigskip\textbf{{\large {part.heading}.}} {part.introduction}{legend}\par\nobreak")
        for section in part.sections:
            lines.append(rf"\medskip\textbf{{{section.heading}}}\par\nobreak")
            lines += map(_typeset_entry, section.entries)
    lines.append(r"\endgroup\bigskip")

    if not all(line.isascii() for line in lines):
        # pdfLaTeX fails on IPA characters, and can still set the table that follows.
        lines = [IPA_FONT_COMMENT, r"\ifdefined\setmainfont", *lines, r"\else", _MISSING_FONT_NOTICE, r"\fi"]
    return "\n".join(lines) + "\n"


def _typeset_entry(entry: SketchEntry) -> str:
    """Return the numbered sentence, then the examples, and then the notation and members in smaller type."""
    pieces = [
        " ".join(rf"\underline{{{_escape_text(segment)}}}" for segment in text.split())
        if is_marked
        else _escape_text(text)
        for text, is_marked in entry.excluded_word
    ]
    examples = [f"{entry.excluded_label} {' '.join(pieces)}"] if pieces else []
    if entry.exception_label:
        exceptions = ", ".join(map(_escape_text, entry.exceptions))
        examples.append(f"{entry.exception_label} {exceptions}".strip())
    details = [typeset_constraint(entry.constraint), _escape_text(entry.figures)]
    if entry.members:
        details.append(f"members: {_escape_text(entry.members)}")

    paragraphs = [rf"\leavevmode\llap{{({entry.number})\enspace}}{_escape_text(entry.sentence)}"]
    if examples:
        paragraphs.append(r"\small " + "".join(f"{example}. " for example in examples).strip())
    paragraphs.append(r"\footnotesize " + "; ".join(filter(None, details)))
    return r"\smallskip{\leftskip=3em " + r"\par\nobreak ".join(paragraphs) + r"\par}"


def _escape_text(text: str) -> str:
    # A long list of alternatives must be free to break.
    return escape_breakable_text(text.replace(NO_BREAK_SPACE, " "))
