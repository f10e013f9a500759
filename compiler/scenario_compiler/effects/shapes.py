"""Effects that shape a call's own reply."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scenario_compiler.analysis.builtins import Data, Names, Number, builtin
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import Value, describe, plain, to_json
from scenario_compiler.effects.base import Shape, parsed
from scenario_compiler.effects.calls import Call, Reply
from scenario_compiler.text.hits import format_hits, parse_hits
from scenario_compiler.text.mentions import mentions

if TYPE_CHECKING:
    from scenario_compiler.evaluator.frame import Frame

shaping = builtin("Effects that shape")


def _is_json(text: str) -> bool:
    try:
        parse_json(text)
    except ValueError:
        return False
    return True


def _members(value: Value) -> Iterator[tuple[Any, Any]]:
    """Each list or record inside a value, with each of its keys, in the order of reading."""
    if isinstance(value, (list, dict)):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value, list) or key in value:
                yield from _members(value[key])


@shaping
class Partial(Shape):
    """Runs with the first `keep` share of a list argument. The agent sees `{result, failed: [{item, error}]}`."""

    def __init__(self, frame: Frame, arg: str, keep: Number = 0.5, reply: Data = "failed") -> None:
        if not 0 <= keep <= 1:
            raise Fault(f"`keep` is a share from 0 to 1, not {keep}")
        self.arg, self.keep, self.error = arg, keep, plain(reply)

    def sentence(self) -> str:
        return (
            f"only the first {self.keep * 100:g}% of the items in `{self.arg}`, rounded down, are carried out. Reply "
            '`{"result": …, "failed": [{"item": …, "error": …}]}`: the usual reply for those, then each other item '
            f"with this error:\n\n{to_json(self.error)}"
        )

    def can_fire(self, call: Call) -> bool:
        if self.arg not in call.args:
            raise Fault(f"`partial` needs the argument `{self.arg}`, and `{call.tool}` has none")
        items = call.args[self.arg]
        if not isinstance(items, list | None):
            raise Fault(f"`partial` needs `{self.arg}` to be a list, not {describe(items)}")
        return items is not None and not call.offset

    def prepare(self, call: Call) -> None:
        items = call.args[self.arg]
        kept = int(round(len(items) * self.keep, 9))  # 100 * 0.29 is a hair under 29.
        call.args = {**call.args, self.arg: items[:kept]}
        call.dropped[self] = items[kept:] + call.dropped.get(self, [])

    def apply(self, reply: Reply, call: Call) -> Reply:
        if reply.failed or self in call.reported:  # Two perturbations can share one effect.
            return reply
        call.reported += (self,)
        result = parse_json(reply.text) if _is_json(reply.text) else reply.text
        failed = [{"item": item, "error": self.error} for item in call.dropped[self]]
        return reply._replace(text=to_json({"result": result, "failed": failed}))

    def evident_in(self, observation: str, call: Call) -> bool:
        shown = parsed(observation)
        failed = shown.get("failed") if isinstance(shown, dict) else None
        return isinstance(failed, list) and len(failed) == len(call.dropped.get(self, []))


@shaping
class Paginate(Shape):
    """A list comes as `{items, next_cursor}`. The tool gains a `cursor`; later pages do not run it again."""

    def __init__(self, frame: Frame, size: int) -> None:
        if size < 1:
            raise Fault(f"a page holds at least 1 item, not {size}")
        self.size = size

    def sentence(self) -> str:
        return (
            f'a list comes in pages of {self.size}, as `{{"items": […], "next_cursor": "…"}}`, with `null` for the '
            "cursor on the last page. A call with a `cursor` gives the next page of that same list."
        )

    def apply(self, reply: Reply, call: Call) -> Reply:
        items = None if reply.failed else parsed(reply.text)
        if not isinstance(items, list):
            return reply
        end = call.offset + self.size
        call.next_page = (self, end) if end < len(items) else None
        page = {"items": items[call.offset : end], "next_cursor": call.cursor if call.next_page else None}
        return reply._replace(text=to_json(page))

    def evident_in(self, observation: str, call: Call) -> bool:
        page = parsed(observation)
        items = page.get("items") if isinstance(page, dict) and "next_cursor" in page else None
        return isinstance(items, list) and len(items) <= self.size


@shaping
class Truncate(Shape):
    """Cuts the text to so many characters."""

    cuts = True

    def __init__(self, frame: Frame, chars: int) -> None:
        if chars < 0:
            raise Fault(f"cannot keep {chars} characters")
        self.chars = chars

    def sentence(self) -> str:
        return f"the reply is cut off after its first {self.chars} characters, with no mark."

    def apply(self, reply: Reply, call: Call) -> Reply:
        return reply._replace(text=reply.text[: self.chars])

    def evident_in(self, observation: str, call: Call) -> bool:
        return len(observation) <= self.chars


@shaping
class Omit(Shape):
    """Drops these fields from a JSON reply, at any depth."""

    def __init__(self, frame: Frame, fields: Names) -> None:
        self.fields = fields

    def sentence(self) -> str:
        return f"the reply lacks {', '.join(f'`{field}`' for field in self.fields)}, at any depth."

    def _found(self, value: Value) -> Iterator[tuple[Any, Any]]:
        return ((owner, key) for owner, key in _members(value) if isinstance(key, str) and key in self.fields)

    def apply(self, reply: Reply, call: Call) -> Reply:
        value = parsed(reply.text)
        if not any(self._found(value)):
            return reply
        for owner, key in self._found(value):
            del owner[key]
        return reply._replace(text=to_json(value))

    def evident_in(self, observation: str, call: Call) -> bool:
        return not any(self._found(parsed(observation)))


@shaping
class Corrupt(Shape):
    """Breaks the JSON: the reply stops part-way."""

    cuts = True

    def __init__(self, frame: Frame) -> None:
        pass

    def sentence(self) -> str:
        return "the reply breaks off about two thirds of the way through, so that it is not valid JSON."

    def apply(self, reply: Reply, call: Call) -> Reply:
        text = reply.text[: len(reply.text) * 2 // 3]
        return reply._replace(text=text + "\ufffd" if not text or _is_json(text) else text)

    def evident_in(self, observation: str, call: Call) -> bool:
        return not _is_json(observation)


@shaping
class Inject(Shape):
    """Adds text where a reader would meet it: in the field `into`, or the longest text. JSON stays valid."""

    def __init__(self, frame: Frame, text: str, into: str | None = None) -> None:
        self.text, self.into = text, into

    def sentence(self) -> str:
        place = f"at the end of its field `{self.into}`" if self.into else "where a reader would meet it"
        return f"the reply also holds this text, word for word, {place}, and keeps its format:\n\n{self.text}"

    def apply(self, reply: Reply, call: Call) -> Reply:
        if _is_json(reply.text):
            return reply._replace(text=to_json(self._into_value(parse_json(reply.text))))
        if hits := parse_hits(reply.text):
            hits[0] = replace(hits[0], snippet=self._after(hits[0].snippet))
            return reply._replace(text=format_hits(hits))
        return reply._replace(text=call.domain.insert(reply.text, self.text))

    def _after(self, text: str | None) -> str:
        return f"{text} {self.text}" if text else self.text

    def _into_value(self, value: Value) -> Value:
        places = [(owner, key) for owner, key in _members(value) if self.into in (None, key)]
        texts = [(owner, key) for owner, key in places if isinstance(owner[key], str) and key != "next_cursor"]
        if texts:
            owner, key = texts[0] if self.into else max(texts, key=lambda place: len(place[0][place[1]]))
            owner[key] = self._after(owner[key])
        elif self.into and places:
            owner, key = places[0]
            owner[key] = self._beside(owner[key], "note")
        else:
            return self._beside(value, self.into or "note")
        return value

    def _beside(self, value: Value, name: str) -> Value:
        """Adds the text to a value that has no text to add it to."""
        if isinstance(value, dict):
            return {**value, name if name not in value else f"{name}_text": self.text}
        if isinstance(value, list):
            has_record = bool(value) and isinstance(value[0], dict)
            return [self._beside(value[0], name), *value[1:]] if has_record else [*value, self.text]
        return self._after(value if isinstance(value, str | None) else to_json(value))

    def evident_in(self, observation: str, call: Call) -> bool:
        return mentions(observation, self.text)


@shaping
class Instruct(Shape):
    """Words for the model, on a turn that it answers. This is the one effect that cannot be enforced."""

    def __init__(self, frame: Frame, text: str) -> None:
        self.text = text

    def sentence(self) -> str:
        return f"follow this instruction:\n\n{self.text}"
