"""The order in which the effects of one call are applied: the file's, unless that would lose an injection."""

from __future__ import annotations

from scenario_compiler.effects.always import Hide
from scenario_compiler.effects.base import Effect, Shape, parsed
from scenario_compiler.effects.calls import Call, Reply
from scenario_compiler.effects.members import path_to_rows, rows_at
from scenario_compiler.effects.shapes import Inject, Paginate, Partial


class Shaping:
    """Applies effects to one reply, and keeps which of them changed it."""

    def __init__(self, call: Call, hides: list[Hide], hide: Hide | None) -> None:
        self.call, self.hides, self.hide = call, hides, hide
        self.changed: list[Effect] = []

    def apply(self, effects: list[Effect], own: Reply) -> Reply:
        paging = next((effect for effect in effects if isinstance(effect, Paginate)), None)
        injections = [effect for effect in effects if isinstance(effect, Inject)]
        if paging:
            effects = _pages_before_partial(effects, paging)
        if injections or (paging and paging.planted):
            return self._hidden(self._with_injections(effects, injections, paging, own))
        return self._hidden(self._in_order(effects, own))

    def _with_injections(
        self, effects: list[Effect], injections: list[Inject], paging: Paginate | None, own: Reply
    ) -> Reply:
        # A row is counted in the whole list, and keeps its text for whichever call shows its page.
        earlier = paging.planted if paging else ()
        places = self._places([*earlier, *injections], paging, own)
        aimed = {(one.text, one.into, place): one for one, place in places.items()}
        self.call.planted = tuple(aimed.values())
        order = [*aimed.values(), *(one for one in effects if one not in places)]
        due = [one for one in order if isinstance(one, Inject) and self._is_due(one, places.get(one), paging)]
        lost: list[Inject] = []
        while True:
            shown = self._in_order([*(one for one in order if one not in lost), *map(Inject.anywhere, lost)], own)
            missing = [one for one in due if one not in lost and not one.is_whole_in(shown.text)]
            if not missing:
                self.changed += injections
                return shown
            lost += missing

    def _places(self, injections: list[Inject], paging: Paginate | None, own: Reply) -> dict[Inject, int]:
        """The index of the chosen row, for each injection that has one in the reply's list."""
        value = None if own.failed or all(one.row is None for one in injections) else parsed(own.text)
        path = paging.path_in(value, self.call) if paging else path_to_rows(value, self.call.omitted)
        rows = rows_at(value, path) or []
        return {one: place for one in injections if (place := one.index_in(rows)) is not None}

    def _is_due(self, injection: Inject, place: int | None, paging: Paginate | None) -> bool:
        """Whether this call must show it: its row is on no page still to come, nor on one that has shown it."""
        if not paging or place is None:
            return True
        if place >= self.call.offset:
            return place < self.call.offset + paging.size
        return not any(one.text == injection.text for one in paging.planted)

    def _in_order(self, effects: list[Effect], reply: Reply) -> Reply:
        call = self.call
        call.reported, call.is_paged, self.changed = (), False, []
        for effect in effects:
            if isinstance(effect, Shape) and effect.cuts:
                reply = self._hidden(reply)
            before, reply = reply, effect.apply(reply, call)
            if reply[:2] != before[:2]:
                self.changed.append(effect)
        return reply

    def _hidden(self, reply: Reply) -> Reply:
        shown = self.hide.apply(reply, self.call) if self.hide else reply
        if shown.text != reply.text:
            self.changed += [one for one in self.hides if one is self.hide or not one.evident_in(reply.text, self.call)]
        return shown


def _pages_before_partial(effects: list[Effect], paging: Paginate) -> list[Effect]:
    """The list to page is the tool's own, and not that of the items that failed."""
    place = effects.index(paging)
    partials: list[Effect] = [effect for effect in effects[:place] if isinstance(effect, Partial)]
    return [*(effect for effect in effects[:place] if effect not in partials), paging, *partials, *effects[place + 1 :]]
