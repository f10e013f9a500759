"""The places where code can stand, and what it can see from each."""

from __future__ import annotations

from typing import Literal, NamedTuple

from scenario_compiler.syntax import nodes


class Site(NamedTuple):
    noun: str
    context: frozenset[str] = frozenset()
    """The names that the runtime gives a value here."""
    sees: Literal["parameters", "world", "constants", "everything"] = "everything"
    role: Literal["value", "body", "do", "script"] = "value"


SERVICES = "extern service"  # What a call of a service's method needs from the runtime. It is no name of the language.
_EPISODE = frozenset([SERVICES, "turn", "clock", "history", "initial", "screen"])
_BEFORE_CALL = _EPISODE | {"tool", "args", "target"}
_OUTCOME = frozenset(["observation", "result", "failed", "fired"])
CONTEXT_NAMES = (_BEFORE_CALL - {SERVICES}) | _OUTCOME | {"reply", "reward", "self", "index"}
SAME_STATE = "same_state"  # What the built-in needs from the runtime. It is no name of the language, nor reserved.

RESET = Site("a value that is drawn at reset")
DEFAULT = Site("a default", sees="parameters")
BANK = Site("the list of an `each`", sees="parameters")
SETTING = Site("a setting that is fixed at reset", sees="constants")
FN = Site("a function", CONTEXT_NAMES | {SAME_STATE, SERVICES})
WORLD = Site("a world", sees="world")
WORLD_SETTING = Site("this setting", sees="parameters")
ENTITY = Site("an entity's field", frozenset(["self", "index"]), sees="world")
INVARIANT = Site("an invariant", frozenset(["turn", "clock", "initial", SERVICES]))
BODY = Site("a tool's body", _BEFORE_CALL, role="body")
COMMAND = Site("a command", _BEFORE_CALL, role="body")
# An action on a screen may be tried and undone, and a call of a service cannot be.
VIEW = Site("a screen", _EPISODE - {"screen", SERVICES})
HANDLER = Site("a widget's block", _BEFORE_CALL - {SERVICES}, role="body")
PERTURB = Site("a perturbation", _BEFORE_CALL)
EVENT = Site("an event", _BEFORE_CALL | _OUTCOME)
SIGHT = Site("what the user sees", _EPISODE)
REWARD = Site("a reward", _EPISODE | {"reply", SAME_STATE})
REWARD_CONDITION = REWARD._replace(noun="a reward's `when`")
SCRIPT = Site("a script", _EPISODE | _OUTCOME | {"reward"}, role="script")

WHERE_KNOWN = {
    "reply": "it is the agent's final answer, so only a reward can read it",
    SAME_STATE: "it compares the state at the end of the episode, so only a reward can call it",
    "reward": "only a `solution` or `test` can read it, after `submit`",
    **dict.fromkeys(_OUTCOME, "it is set after a call runs: read it in an event or a script, or from `history`"),
    **dict.fromkeys(["self", "index"], "it can be read only in an entity's fields"),
    **dict.fromkeys(["tool", "args", "target"], "it describes a call: read it in a trigger or a tool's body"),
}


class Form(NamedTuple):
    """The fields of a block. A field whose site is None holds names, not code."""

    fields: dict[str, Site | None]
    required: tuple[str, ...] = ()
    do: Site | None = None


def _trigger(site: Site) -> dict[str, Site | None]:
    return {
        "on": None,
        "when": site,
        "calls": SETTING,
        "every": SETTING,
        "chance": SETTING,
        "until": site,
        "limit": SETTING,
    }


FORMS: dict[type[nodes.Block], Form] = {
    nodes.Header: Form({"domain": None, "about": RESET, "start": RESET, "arguments": None}, ("domain",)),
    nodes.ToolFile: Form({"only": None, "except": None, "by": None}),
    nodes.Service: Form({"with": RESET, "errors": SETTING, "timeout": SETTING}),
    nodes.Example: Form({"action": None, "observation": RESET}, ("action", "observation")),
    nodes.Perturb: Form({**_trigger(PERTURB), "effect": PERTURB}, ("effect",), PERTURB._replace(role="do")),
    nodes.Event: Form(_trigger(EVENT), (), EVENT._replace(role="do")),
    nodes.User: Form(
        {"persona": RESET, "knows": RESET, "sees": SIGHT, "tools": None, "opens": SETTING, "ends": SETTING},
        ("persona",),
    ),
    nodes.Shell: Form({**dict.fromkeys(["cwd", "user", "host", "env", "disk", "date"], RESET), "programs": None}),
    nodes.Task: Form(dict.fromkeys(["prompt", "system", "answer", "max_turns", "idle_ok"], RESET), ("prompt",)),
    nodes.Reward: Form({"when": REWARD_CONDITION, "score": REWARD, "gate": REWARD, "weight": SETTING}),
    nodes.World: Form(
        {"lore": WORLD, "labels": WORLD, "variants": WORLD_SETTING, "narrate": WORLD_SETTING, "baked": WORLD_SETTING}
    ),
    nodes.Screen: Form(dict.fromkeys(["title", "url", "app", "when", "narrate", "simulate"], VIEW)),
    nodes.Page: Form(
        dict.fromkeys(
            ["url", "title", "date", "text", "listed", "outdated", "unreliable", "mirrors", "part_words"], WORLD
        ),
        ("url", "title", "text"),
    ),
}

COMMAND_LOCALS = ("argv", "stdin", "cwd")

TASK_DEFAULTS = {"prompt": "", "system": "", "answer": None, "max_turns": 30, "idle_ok": False}
