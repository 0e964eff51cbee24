"""Turning what was typed in a class field into classes."""

import math
import re
from collections import Counter

from ..bands import name_key, tidy
from ..classes import MAX_CLASSES, MAX_CODE, Legend, make_classes
from ..errors import LandfuseError, listed
from ..sources import Features

_ID_FIELD = re.compile(r"(ogc_|ogr_)?(f|g|o|u|uu|gu|object|feature_?|global)?id_?", re.IGNORECASE)
_NUMBER = r"[-+]?\d+([.,]\d*)?(e[-+]\d+)?"
_UNKNOWN = ("", "na", "n/a", "none", "?", "-", "–", "—", ".")  # in a column of numbers
# With more shapes than this, and hardly a value repeated, a field identifies and does not class.
_MOST_SINGLE_NUMBERS = 12
_MOST_SINGLE_NAMES = 30


def read_classes(features: Features, parts: int) -> tuple[Legend, list[int | None]]:
    """Return the legend, and each feature's code or None. `parts` counts the separate shapes.

    Whole numbers are kept as codes, however they were typed. Text gets 1, 2, … in sorted order.
    """
    texts = [as_text(value) for value in features.values]
    if all(re.fullmatch(_NUMBER, text) for text in texts if name_key(text) not in _UNKNOWN):
        texts = ["" if name_key(text) in _UNKNOWN else text for text in texts]
    spellings = Counter(filter(None, texts))
    where = f'The field "{features.field_name}" of "{features.name}"'
    if not spellings and features.design:
        raise LandfuseError(
            f"{where} is still empty. Give each point of the sample its true class."
        )
    if not spellings:
        raise LandfuseError(f"{where} has no values. Choose the field that holds the classes.")
    if garbled := [text for text in spellings if "\ufffd" in text]:
        raise LandfuseError(
            f'{where} has letters that cannot be read, as in "{garbled[0]}". Set the encoding under '
            "Layer Properties > Source (often windows-1252), or save the file as UTF-8."
        )
    shown = {as_text(value): tidy(name) for value, name in features.value_names.items()}
    numeric = all(re.fullmatch(_NUMBER, text) for text in spellings)
    if numeric:
        codes = {text: _as_code(text, where) for text in spellings}
        names = {code: shown.get(text, "") for text, code in codes.items()}
    else:
        rank = {key: n for n, key in enumerate(sorted(set(map(name_key, spellings))), start=1)}
        codes = {text: rank[name_key(text)] for text in spellings}
        # The commonest spelling of a class comes last, and so is its name.
        by_use = sorted(sorted(spellings, reverse=True), key=spellings.__getitem__)
        names = {codes[text]: text for text in by_use}
    count = len(names)
    named_id = _ID_FIELD.fullmatch(features.field_name) and count == spellings.total() > 1
    many = _MOST_SINGLE_NUMBERS if numeric else _MOST_SINGLE_NAMES
    if named_id or count > MAX_CLASSES or (count > many and count > 0.9 * parts):
        raise LandfuseError(
            f"{where} has {count:,} different values in {spellings.total():,} features "
            f"({listed(spellings, 5)}), so it looks like an id and not a class. Choose a field in "
            f"which features of one cover type share a value, with at most {MAX_CLASSES} classes."
        )
    return Legend(make_classes(names), not numeric), [codes.get(text) for text in texts]


def as_text(value: str | float | None) -> str:
    if isinstance(value, str):
        # A spreadsheet or an export writes an empty cell in these ways.
        return "" if name_key(value) in ("null", "nan", "#n/a") else tidy(value)
    if value is None or not math.isfinite(value):
        return ""
    return str(int(value)) if value == int(value) else str(value)


def _as_code(text: str, where: str) -> int:
    whole = re.fullmatch(r"([-+]?\d{1,9})(\.0*|,00?)?", text)
    if not whole or abs(int(whole[1])) > MAX_CODE:
        raise LandfuseError(
            f"{where} holds {text}, but a class is a name or a whole number up to {MAX_CODE:,}. "
            "Choose the field that holds the classes."
        )
    return int(whole[1])
