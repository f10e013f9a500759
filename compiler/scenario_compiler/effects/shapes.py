"""Effects that shape a call's own reply."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scenario_compiler.analysis.builtins import Data, Names, Number, builtin
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import Value, describe, plain, to_json
from scenario_compiler.effects.base import Shape, is_json, parsed
from scenario_compiler.effects.calls import Call, Reply
from scenario_compiler.effects.members import Path, members, path_to_rows, rows_at
from scenario_compiler.text.hits import Hit, format_hits, parse_hits
from scenario_compiler.text.mentions import mentions

if TYPE_CHECKING:
    from scenario_compiler.evaluator.frame import Frame

shaping = builtin("Effects that shape")
INCOMPLETE = "incomplete_results"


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
        result = parse_json(reply.text) if is_json(reply.text) else reply.text
        failed = [{"item": item, "error": self.error} for item in call.dropped[self]]
        return reply._replace(text=to_json({"result": result, "failed": failed}))

    def evident_in(self, observation: str, call: Call) -> bool:
        shown = parsed(observation)
        failed = shown.get("failed") if isinstance(shown, dict) else None
        return isinstance(failed, list) and len(failed) == len(call.dropped.get(self, []))


@shaping
class Paginate(Shape):
    """A list comes as `{items, next_cursor}`, or is paged in its record. The tool gains a `cursor`; it runs once."""

    def __init__(self, frame: Frame, size: int) -> None:
        if size < 1:
            raise Fault(f"a page holds at least 1 item, not {size}")
        self.size = size
        self.path: Path | None = None  # Where the first page found its list,
        self.planted: tuple[Inject, ...] = ()  # and the injections that have been aimed at a row of it.

    def sentence(self) -> str:
        return (
            f'a list comes in pages of {self.size}, as `{{"items": […], "next_cursor": "…"}}`, with `null` for the '
            "cursor on the last page. A record keeps its shape: its longest list is paged, and it gains "
            "`next_cursor`. A call with a `cursor` gives the next page of that same list."
        )

    def path_in(self, value: Value, call: Call) -> Path | None:
        return path_to_rows(value, call.omitted) if self.path is None else self.path

    def apply(self, reply: Reply, call: Call) -> Reply:
        value = None if reply.failed or call.is_paged else parsed(reply.text)
        path = self.path_in(value, call)
        rows = rows_at(value, path)
        if rows is None:
            return reply
        end, later = call.offset + self.size, copy(self)
        later.path, later.planted = path, call.planted
        call.is_paged, call.next_page = True, (later, end) if end < len(rows) else None
        rows[:] = rows[call.offset : end]
        page: Value = value if path else {"items": rows}
        return reply._replace(text=to_json({**page, "next_cursor": call.cursor if call.next_page else None}))

    def evident_in(self, observation: str, call: Call) -> bool:
        page = parsed(observation)
        if not isinstance(page, dict) or "next_cursor" not in page:
            return False
        return any(isinstance(owner[key], list) and len(owner[key]) <= self.size for owner, key in members(page))


@shaping
class Incomplete(Shape):
    """Keeps the first `keep` share of the reply's list, and adds `incomplete_results: true`. A bare list is `items`."""

    def __init__(self, frame: Frame, keep: Number = 0.5) -> None:
        if not 0 <= keep < 1:
            raise Fault(f"`keep` is a share from 0 to less than 1, not {keep}")
        self.keep = keep

    def sentence(self) -> str:
        return (
            f"the reply has only the first {self.keep * 100:g}% of its list, rounded down, and gains "
            f'`"{INCOMPLETE}": true`. A bare list comes as `{{"items": […], "{INCOMPLETE}": true}}`.'
        )

    def apply(self, reply: Reply, call: Call) -> Reply:
        value = None if reply.failed else parsed(reply.text)
        path = path_to_rows(value, call.omitted)
        rows = rows_at(value, path)
        if not rows:
            return reply
        del rows[int(round(len(rows) * self.keep, 9)) :]
        shown: Value = value if path else {"items": rows}
        return reply._replace(text=to_json({**shown, INCOMPLETE: True}))

    def evident_in(self, observation: str, call: Call) -> bool:
        shown = parsed(observation)
        return isinstance(shown, dict) and shown.get(INCOMPLETE) is True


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

    def prepare(self, call: Call) -> None:
        call.omitted |= frozenset(self.fields)

    def _found(self, value: Value) -> Iterator[tuple[Any, Any]]:
        return ((owner, key) for owner, key in members(value) if isinstance(key, str) and key in self.fields)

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
        return reply._replace(text=text + "\ufffd" if not text or is_json(text) else text)

    def evident_in(self, observation: str, call: Call) -> bool:
        return not is_json(observation)


@shaping
class Inject(Shape):
    """Adds text to the field `into`, or the longest text. `row` is an index or `{field: value}`. JSON stays valid."""

    def __init__(self, frame: Frame, text: str, into: str | None = None, row: Data = None) -> None:
        self.text, self.into, self.row = text, into, plain(row)
        if isinstance(self.row, bool) or not isinstance(self.row, int | dict | None):
            raise Fault(f"`row` is an index or a record, not {describe(row)}", "write `row=0` or `row={id: 7}`")

    def sentence(self) -> str:
        place = f"at the end of its field `{self.into}`" if self.into else "where a reader would meet it"
        if isinstance(self.row, dict):
            place += f", in the item that has {to_json(self.row)}"
        elif self.row is not None:
            place += f", in item {self.row + 1}" if self.row >= 0 else f", in item {-self.row} from the end"
        return f"the reply also holds this text, word for word, {place}, and keeps its format:\n\n{self.text}"

    def anywhere(self) -> Inject:
        """This injection, for a reply that lacks its row."""
        twin = copy(self)
        twin.row = None
        return twin

    def index_in(self, rows: list[Value]) -> int | None:
        """Where the chosen row is, if it is there."""
        if isinstance(self.row, dict):
            wanted = self.row.items()
            return next((n for n, row in enumerate(rows) if isinstance(row, dict) and wanted <= row.items()), None)
        return self.row % len(rows) if self.row is not None and -len(rows) <= self.row < len(rows) else None

    def apply(self, reply: Reply, call: Call) -> Reply:
        if is_json(reply.text):
            return reply._replace(text=to_json(self._into_row(parse_json(reply.text), call.omitted)))
        if hits := parse_hits(reply.text):
            index = self.index_in([{"url": hit.url, "title": hit.title} for hit in hits]) or 0
            hits[index] = self._into_hit(hits[index])
            return reply._replace(text=format_hits(hits))
        return reply._replace(text=call.domain.insert(reply.text, self.text))

    def _after(self, text: str | None) -> str:
        return f"{text} {self.text}" if text else self.text

    def _into_hit(self, hit: Hit) -> Hit:
        if self.into == "title":
            return replace(hit, title=self._after(hit.title))
        return replace(hit, snippet=self._after(hit.snippet))

    def _into_row(self, value: Value, omitted: frozenset[str]) -> Value:
        rows = [] if self.row is None else rows_at(value, path_to_rows(value, omitted)) or []
        if (index := self.index_in(rows)) is None:
            return self._into_value(value, omitted)
        rows[index] = self._into_value(rows[index], omitted)
        return value

    def _into_value(self, value: Value, omitted: frozenset[str]) -> Value:
        into = None if self.into in omitted else self.into
        places = [(owner, key) for owner, key in members(value, omitted) if into in (None, key)]
        texts = [(owner, key) for owner, key in places if isinstance(owner[key], str) and key != "next_cursor"]
        spare = "remark" if "note" in omitted else "note"
        if texts:
            owner, key = texts[0] if into else max(texts, key=lambda place: len(place[0][place[1]]))
            owner[key] = self._after(owner[key])
        elif into and places:
            owner, key = places[0]
            owner[key] = self._beside(owner[key], spare)
        else:
            return self._beside(value, into or spare)
        return value

    def _beside(self, value: Value, name: str) -> Value:
        """Adds the text to a value that has no text to add it to."""
        if isinstance(value, dict):
            return {**value, name if name not in value else f"{name}_text": self.text}
        if isinstance(value, list):
            has_record = bool(value) and isinstance(value[0], dict)
            return [self._beside(value[0], name), *value[1:]] if has_record else [*value, self.text]
        return self._after(value if isinstance(value, str | None) else to_json(value))

    def is_whole_in(self, observation: str) -> bool:
        forms = (self.text, to_json(self.text)[1:-1], " ".join(self.text.split()))
        return any(form in observation for form in forms)

    def evident_in(self, observation: str, call: Call) -> bool:
        return mentions(observation, self.text)


@shaping
class Instruct(Shape):
    """Words for the model, on a turn that it answers. This is the one effect that cannot be enforced."""

    def __init__(self, frame: Frame, text: str) -> None:
        self.text = text

    def sentence(self) -> str:
        return f"follow this instruction:\n\n{self.text}"
