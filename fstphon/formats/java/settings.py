"""Read the UCLA Phonotactic Learner's PLsettings.ini and maxent.jar's params.txt.

The entry point is `read_java_settings`. The names of maxent.jar's settings start with a hyphen.
"""

import re
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from fstphon.core.errors import FstphonError, log, require
from fstphon.core.messages import Location, Message, Parameter
from fstphon.formats.sheet import FilePath, read_text

_COMMENT_PATTERN = re.compile(r"^\s*;.*|(^|\s)#.*")
_SEPARATOR_PATTERN = re.compile(r"\s*=\s*|\s+")


class _ValueSetting(NamedTuple):
    parameter: str  # of `fstphon.learn`
    parse: Callable[[str], Any]


def _parse_boolean(text: str) -> bool:
    return {"true": True, "false": False}[text.casefold()]


def _parse_evaluator(text: str) -> str:
    return {"gain": "gain", "observedoverexpected": "oe"}[text.casefold()]


def _convert_l2_to_sigma2(text: str) -> float:
    # The penalty is l2 * w² in maxent.jar, and w² / (2 sigma2) in fstphon.
    return 1 / (2 * float(text))


# These tables are keyed by the case-folded name of a setting.
_FILE_PARAMETERS = {
    "featurefile": "features",
    "learningfile": "corpus",
    "projectionsfile": "projections",
    "ngramconstraints": "trigram_limitation",
    "-features": "features",
    "-corpus": "corpus",
    "-projections": "projections",
}
_VALUE_SETTINGS = {
    "maxconstraints": _ValueSetting("max_constraints", int),
    "sigma2": _ValueSetting("sigma2", float),
    "maxgramsize": _ValueSetting("max_length", int),
    "maxoe": _ValueSetting("max_oe", float),
    "allowcomplements": _ValueSetting("complements", _parse_boolean),
    "-maxconsize": _ValueSetting("max_constraints", int),
    "-mingain": _ValueSetting("min_gain", float),
    "-maxobsvioln": _ValueSetting("max_observed", float),
    "-l2": _ValueSetting("sigma2", _convert_l2_to_sigma2),
    "-evaluator": _ValueSetting("method", _parse_evaluator),
}
# These (name, value) pairs request what `learn` always does, so they are ignored without a warning.
_REDUNDANT_SETTINGS = {("-select", ""), ("-train", ""), ("task", "0")}


def read_java_settings(path: FilePath) -> dict[str, Any]:
    """Return the arguments of `fstphon.learn` that reproduce a PLsettings.ini or a params.txt."""
    arguments: dict[str, Any] = {}
    unsupported_settings = []
    is_ucla = False
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        name, value = _split_setting(line)
        key = name.casefold()
        has_ucla_syntax = not key.startswith("-")
        is_unset = has_ucla_syntax and not value
        if not name or is_unset or (key, value) in _REDUNDANT_SETTINGS:
            continue

        if key in _FILE_PARAMETERS:
            arguments[_FILE_PARAMETERS[key]] = _resolve_path(value, Path(path).parent)
        elif key in _VALUE_SETTINGS:
            parameter, parse = _VALUE_SETTINGS[key]
            try:
                arguments[parameter] = parse(value)
            except (ValueError, KeyError, ZeroDivisionError):
                location = Location(path, line_number)
                raise FstphonError(f"{name} cannot be '{value}'", location=location) from None
        else:
            unsupported_settings.append(f"{name} {value}".strip())
            continue
        is_ucla |= has_ucla_syntax

    require(
        arguments, "it has none of the settings of a PLsettings.ini or a params.txt", location=Location(path)
    )
    if unsupported_settings:
        log.warning(Location(path) + f": these settings are not applied: {'; '.join(unsupported_settings)}.")

    method = "hw" if is_ucla else "gain"
    log.info(
        Message(
            "As in that learner, the defaults become ",
            Parameter("identity", False),
            ", ",
            Parameter("min_gain", 0),
            " and ",
            Parameter("method", method),
            ".",
        )
    )
    return {"identity": False, "min_gain": 0.0, "method": method, **arguments}


def _split_setting(line: str) -> tuple[str, str]:
    """Return the name and the value on one line. Either may be empty."""
    setting = _COMMENT_PATTERN.sub("", line).strip()
    parts = _SEPARATOR_PATTERN.split(setting, maxsplit=1)
    value = parts[1] if len(parts) > 1 else ""
    return parts[0], value


def _resolve_path(text: str, settings_directory: Path) -> Path:
    path = settings_directory / text
    if path.is_file():
        return path
    # Settings often contain an absolute path from another computer, so look beside the settings file.
    return settings_directory / PureWindowsPath(text).name
