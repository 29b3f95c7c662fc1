"""Upgrade grammar files from older versions of the format.

`MIGRATIONS[n]` converts the parsed JSON of version n to that of version n + 1. Each fills in new keys with
the values that reproduce the old version's behavior.
"""

import base64
import re
from typing import Any

import numpy as np

from fstphon.formats.grammars.array_encoding import compress_array

JsonObject = dict[str, Any]

_VERSION_2_NGRAM_ORDERS = {"bigrams": 2, "trigrams": 3}
# This matches either a bracketed class, as group 1, or a dot that precedes two more dots.
_CLASS_OR_LEADING_DOT_PATTERN = re.compile(r"(\{[^}]*}|\[[^]]*])|\.(?=\.\.)")


def _migrate_version_1(document: JsonObject) -> JsonObject:
    settings = {**document["settings"]}
    training = {
        "command": _infer_version_1_command(settings),
        "corpus": settings.pop("corpus", ""),
        "start": settings.pop("start", []),
        "min_gain": settings.get("min_gain"),
    }
    if training["command"] == "learn":
        settings |= {"feature_variables": False, "strict": True}
    return document | {
        "built": False,
        "constraints": [record | {"mu": 0.0, "sigma2": None} for record in document["constraints"]],
        "settings": settings,
        "training": training,
        "found_tiers": [],
        "history": [record | {"search": ordinal} for ordinal, record in enumerate(document["history"], 1)],
        "background": None,
    }


def _infer_version_1_command(settings: JsonObject) -> str:
    """Identify the command that wrote a file from the settings that it saved."""
    if "method" in settings:
        return "learn"
    if "sigma2" not in settings:
        return "import"
    if "counts" in settings:
        return "fit"
    return "ocp"


def _migrate_version_2(document: JsonObject) -> JsonObject:
    background = document["background"]
    constraints = [
        record | {"constraint": _separate_dots(record["constraint"])} for record in document["constraints"]
    ]
    alternations = document.get("alternations")
    if alternations:
        alternations = alternations | {"mappings": document["mappings"]}
    return document | {
        "alphabet": [],
        "stand_ins": {},
        "onsets": None,
        "morphemes": False,
        "constraints": constraints,
        "settings": _migrate_version_2_settings(document),
        "background": background["kind"] if background else "none",
        "blocks": [_migrate_version_2_background(document)] if background else [],
        "log_z": None,
        "alternations": alternations,
    }


def _migrate_version_2_settings(document: JsonObject) -> JsonObject:
    settings = {"counts": "tokens", **document["settings"]}
    if document["training"]["command"] == "learn":
        settings.setdefault("background", "none")
        settings.setdefault("find_tiers", False)
        # Version 2 stored the requested minimum gain in the settings, and the effective one here.
        settings["min_gain"] = document["training"]["min_gain"]
        settings["syllables"] = False
        settings["residual"] = False
        settings["feature_variables"] = settings["feature_variables"] and settings["identity"]
    return settings


def _migrate_version_2_background(document: JsonObject) -> JsonObject:
    """Convert a background, whose rows were strings of numbers, to the record of a weight table."""
    background = document["background"]
    order = _VERSION_2_NGRAM_ORDERS.get(background["kind"])
    record: JsonObject
    if order:
        record = {"name": "ngrams", "kind": "ngrams", "order": order}
    else:
        record = {"name": "segments", "kind": "margins", "segments": [*document["segments"]]}

    for key in ("weights", "observed"):
        array = np.array([row.split() for row in document[f"background_{key}"]], float)
        if order:
            record[key] = base64.b64encode(compress_array(array)).decode()
        else:
            record[key] = array[..., :-1].tolist()  # without the column for the end of the word
    record["variance"] = background["variance"]
    return record


def _separate_dots(constraint_text: str) -> str:
    """Insert spaces in "...", which meant three positions in version 2 and now means any number."""
    return _CLASS_OR_LEADING_DOT_PATTERN.sub(lambda match: match[1] or ". ", constraint_text)


def _migrate_version_3(document: JsonObject) -> JsonObject:
    return document | {"version": 4, "heavy_codas": True, "hyperparameters": {}}


MIGRATIONS = {1: _migrate_version_1, 2: _migrate_version_2, 3: _migrate_version_3}
