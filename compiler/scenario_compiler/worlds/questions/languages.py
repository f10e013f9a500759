"""The languages that questions are written in."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from scenario_compiler.core.dice import Dice
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Kind, Value, preview
from scenario_compiler.worlds.questions.chinese import Chinese
from scenario_compiler.worlds.questions.facts import Facts, askable_fields
from scenario_compiler.worlds.questions.plans import Opening, Selection, Step
from scenario_compiler.worlds.questions.wording import English


class Writer(Protocol):
    no_answer: str
    """The sentence that says what to reply if there is no answer."""

    def chain(self, opening: Opening, steps: tuple[Step, ...]) -> str: ...

    def count(self, group: Selection) -> str: ...

    def total(self, group: Selection, field: str) -> str: ...

    def table(self, group: Selection, columns: list[str]) -> str: ...


_WRITERS: dict[str, Callable[[Dice, Facts], Writer]] = {"en": English, "zh": Chinese}
NO_ANSWER_NOTES = (English.no_answer, Chinese.no_answer)


def writer_of(language: Value, dice: Dice, facts: Facts) -> Writer:
    if not isinstance(language, str) or language not in _WRITERS:
        raise Fault(f'`language` must be "en" or "zh", not {preview(language)}')
    if language != "en":
        for kind in facts.kinds:
            _check_labels(facts, language, kind)
    return _WRITERS[language](dice, facts)


def _check_labels(facts: Facts, language: str, kind: Kind) -> None:
    """English words come from the names of kinds and fields. Another language needs a label for each."""
    missing = [field for field in ("", *askable_fields(kind)) if not facts.label(language, kind, field)]
    if missing and (askable_fields(kind) or missing != [""]):
        names = ", ".join(f"`{kind.name}.{field}`" if field else f"`{kind.name}`" for field in missing)
        hint = f'add them to the world: `labels: {{{language}: {{{missing[0] or kind.name}: "…"}}}}`'
        raise Fault(f"the world has no `{language}` label for {names}", hint)
