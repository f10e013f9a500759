"""Names as they stand in URLs."""

from __future__ import annotations

import re
import unicodedata

from scenario_compiler.text.folds import fold_characters

_ASCII_WORD = re.compile("[a-z0-9]+")


def slug(text: str) -> str:
    """Lower-case words joined by hyphens. Latin letters lose their accents, and other scripts stay as they are."""
    if text.isascii():
        return "-".join(_ASCII_WORD.findall(text.lower().replace("'", "")))
    return "-".join("".join(map(_in_slug, unicodedata.normalize("NFC", text))).split())


def _in_slug(char: str) -> str:
    folded = fold_characters(char).replace("'", "")
    if folded.isascii():
        return folded if folded.isalnum() or not folded else " "
    return char.lower() if unicodedata.category(char)[0] in "LM" else " "
