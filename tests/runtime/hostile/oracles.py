"""What must hold of every turn, worked out apart from the runtime.

The call numbers come from the compiled prompt's words. Counting, precedence and the search for a hidden value are
written again here, naively. Only the evaluation of the author's expressions is the compiler's. The runtime is trusted
for which screen the agent is on, and which programs a command line ran.
"""

import json
import re
import unicodedata
from collections import Counter

from scenario.domains.screens.answerer import Display
from scenario_compiler.core.values import plain, thaw
from scenario_compiler.data.host import Host
from scenario_compiler.evaluator.frame import Frame
from tests.compiler.prompt.reading import promised_calls, promised_cap

TAKEOVERS = {"Fail", "LoseReply", "Ignore", "Replace", "Stale", "Overlay"}
ALWAYS = {"Delay", "Hide"}


def _words(value):
    text = unicodedata.normalize("NFKD", re.sub(r"\\[nt]", " ", str(value))).casefold()
    return " " + " ".join(re.findall(r"\w+(?:[.,]\d+)*", re.sub("[\u0300-\u036f]", "", text))) + " "


def secrets_of(value):
    """Each secret, as the words that give it away when they stand together."""
    if not isinstance(value, list):
        parts = value.values() if isinstance(value, dict) else []
        return [s for part in parts for s in secrets_of(part)] if parts or value in (None, "", {}) else [(value,)]
    found = []
    for item in value:
        if isinstance(item, dict) and "name" in item:
            found += [(item["name"], cell) for key, cell in item.items() if key != "name" and cell is not None]
        else:
            found += secrets_of(item)
    return found


def shows(text, secret):
    is_hit_list = text.startswith("[1] ")
    for block in re.sub(r"(?m)^\[\d+\] ", "", text).split("\n\n") if is_hit_list else [text]:
        words = _words(block)
        if all(_words(part) in words for part in secret):
            return True
    return False


class Before:
    """What the author's code can see as a turn begins."""

    def __init__(self, episode):
        self.instance, self.state = episode.instance, thaw(episode.state.values)
        self.context = {"clock": episode.clock, "history": list(episode.history), "screen": episode.shown}
        stop = episode.store(Display).position.trail[-1] if self.instance.program.screens else None
        self.screen = stop.name if stop and stop.kind == "screen" else None

    def frame(self, **context):
        instance = self.instance
        known = {**self.context, "initial": instance.initial, "domain": instance.program.domain, **context}
        host = Host(instance.program.files, instance.program.functions)
        return Frame(0, host, instance.values, self.state, known)

    def broken_invariants(self, turn):
        checks = self.instance.program.invariants
        return [check.node.span.text for check in checks if not check.code(self.frame(turn=turn))]


def buttons_pressed(screen, tool, target):
    """The label of the element that a call taps, or that has the focus on Enter, from the screen's text."""
    if tool == "keyboard_enter":
        target = next((line for line in screen.splitlines() if "focused" in line), "")
    elif tool not in ("click", "long_press", "browser_click"):
        return []
    return [] if "disabled" in target else re.findall(r'"([^"]*)"', target)[:1]


class Timetable:
    """Says which perturbations fire on each call."""

    def __init__(self, instance, prompt):
        self.instance = instance
        self.promised = promised_calls(prompt.partition("\n## Events\n")[0], instance.max_turns)
        self.caps = {name: promised_cap(prompt, name) for name in self.promised}
        self.counts, self.times = Counter(), Counter()
        self.lasting, self.ended, self.answered = set(), set(), set()
        self.covering = None

    def call(self, before, turn, tool, args, is_program=False):
        """The effect of each perturbation that fires, by name. A shell's program meets only those that name it."""
        target = self.instance.program.domain.target(before.context["screen"], args) or ""
        frame = before.frame(turn=turn, tool=tool, args=args, target=target)
        places = {tool, before.screen, *buttons_pressed(before.context["screen"], tool, target)}
        covering, same = None if tool == "say" else self.covering, json.dumps([tool, args], sort_keys=True)
        due = {}
        for schedule in self.instance.perturbs:
            trigger = schedule.trigger
            is_on = tool in trigger.on and (not trigger.places or bool(trigger.named & places))
            if (is_on or not is_program) and self._is_due(schedule, frame, is_on, covering):
                effect = trigger.effect(frame, schedule.key, self.counts[trigger.name])
                kind = type(effect).__name__
                no_list = kind == "Partial" and (args[effect.arg] is None or args.get("cursor"))
                if not no_list and (kind != "Stale" or same in self.answered):
                    due[trigger.name] = effect
        kinds = {name: type(effect).__name__ for name, effect in due.items()}
        closes = covering and "Overlay" not in kinds.values()
        winner = None if closes else next((name for name in due if kinds[name] in TAKEOVERS), None)
        if winner or closes:
            due = {name: effect for name, effect in due.items() if name == winner or kinds[name] in ALWAYS}
        else:
            self.answered.add(same)
        if closes or kinds.get(winner) == "Overlay":
            self.covering = winner
        self.times.update(due.keys())
        self.lasting |= {s.trigger.name for s in self.instance.perturbs if "until" in s.trigger.codes} & due.keys()
        return due

    def _is_due(self, schedule, frame, is_on, covering):
        trigger, name = schedule.trigger, schedule.trigger.name
        if name not in self.promised or self.times[name] == self.caps[name]:
            return False

        def holds(field):
            return bool(trigger.evaluate(field, frame, schedule.key, frame.context["turn"]))

        spared = False
        if name in self.lasting | self.ended and (is_on or trigger.until_sees_every_call):
            if holds("until"):
                spared = name in self.lasting
                self.lasting.discard(name)
                self.ended.add(name)
            else:
                self.ended.discard(name)
        counts = is_on and ("when" not in trigger.codes or holds("when"))
        self.counts[name] += counts
        if not schedule.picks_all or (is_on and not counts):
            self.ended.discard(name)
        if name in self.lasting:
            return is_on or name == covering
        return counts and not spared and name not in self.ended and self.counts[name] in self.promised[name]


def hidden_by(effects):
    return [s for effect in effects if type(effect).__name__ == "Hide" for s in secrets_of(plain(effect.value))]
