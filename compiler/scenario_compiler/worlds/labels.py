"""What a world calls its kinds and fields in each language of its questions."""

from __future__ import annotations

from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Kind, Value, preview

LANGUAGES = ("en", "zh")


def checked_labels(labels: Value, kinds: dict[str, Kind]) -> dict[str, dict[str, str]]:
    if not isinstance(labels, dict) or not all(isinstance(words, dict) for words in labels.values()):
        raise Fault("`labels` needs a record for each language", 'such as `{zh: {Town: "城镇", mayor: "镇长"}}`')
    known = [
        *kinds,
        *(it for kind in kinds.values() for field in kind.fields for it in (field, f"{kind.name}.{field}")),
    ]
    for language, words in labels.items():
        if language not in LANGUAGES:
            raise Fault(f"questions cannot be asked in `{language}`", f"the languages are {' and '.join(LANGUAGES)}")
        for name, label in words.items():
            if name not in known:
                raise Fault(f"there is no kind or field `{name}` to label", did_you_mean(name, known))
            if not isinstance(label, str) or not label.strip():
                raise Fault(f"the label of `{name}` must be text, not {preview(label)}")
    return labels
