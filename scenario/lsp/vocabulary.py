"""A line about each keyword, field and runtime name. A test keeps these in step with the language."""

from __future__ import annotations

from scenario_compiler.syntax import nodes

BLOCKS: dict[str, type[nodes.Block]] = {
    "scenario": nodes.Header,
    "example": nodes.Example,
    "perturb": nodes.Perturb,
    "event": nodes.Event,
    "user": nodes.User,
    "task": nodes.Task,
    "reward": nodes.Reward,
    "world": nodes.World,
    "page": nodes.Page,
}

DECLARATIONS = {
    "scenario": "Names the scenario and its domain. A file without this block is a module.",
    "import": "Makes a module's `let`, `fn` and `type` names available, as `module.name`.",
    "include": "Takes in all of a module's declarations, as if they were written here.",
    "param": "A knob, set with `--set` or `params=`.",
    "let": "A constant of the episode, drawn at reset. The model is not told about it.",
    "fn": "A reusable expression.",
    "extern": "`extern fn`: a Python function that the host binds.",
    "type": "Names a type.",
    "require": "Redraws the episode, or the world, until this holds.",
    "hidden": "The state. The model is told; the agent sees only observations.",
    "track": "State that simulated turns may change too.",
    "invariant": "What is physically so. A model that breaks it is asked again.",
    "rule": "A law of the environment, in words, for the model.",
    "tool": "An action of the agent. With no statements, the model simulates it.",
    "tools": "Imports tools from an MCP `tools/list` result or an OpenAI tools array.",
    "example": "A demonstration for the model.",
    "world": "A fictional world of entities and pages.",
    "perturb": "Something that goes wrong. It is decided before the call runs.",
    "event": "Something that happens by itself. It is tried after every call.",
    "user": "A simulated person. The agent gains the tool `say`.",
    "task": "What the agent is told.",
    "reward": "A score or a gate, computed when the episode ends.",
    "solution": "A scripted agent that must earn reward 1 on every seed.",
    "test": "A scripted agent, with what it expects.",
}
WORLD_ITEMS = {
    "entity": "A kind of thing in the world: `entity Kind[count] { … }` or `entity Kind from ROWS`.",
    "page": "A web page, or one for each item of a list.",
    "require": DECLARATIONS["require"],
}
STATEMENTS = ("let", "if", "elif", "else", "for", "break", "continue")
BODY_STATEMENTS = (*STATEMENTS, "del", "return")
SCRIPT_STATEMENTS = (*STATEMENTS, "expect", "retry", "require")
OPERATORS = ("and", "or", "not", "in", "if", "else", "for", "true", "false", "null")
TYPES = ("str", "int", "float", "bool", "any", "list", "dict")
SUBMIT = "Ends the episode with the agent's final answer. It costs no turn."

FIELDS = {
    "domain": "The kind of environment. It brings tools, and the format of observations.",
    "about": "Told to the model.",
    "start": "The first observation: a prompt line or a screen.",
    "action": "A call of a tool.",
    "observation": "What that call shows.",
    "on": "A tool, or a list of tools. Default: all.",
    "when": "A condition that the call must meet.",
    "calls": "Which of the calls that passed `on` and `when`, from 1: `1`, `1..2` or `[1, 4]`.",
    "every": "Every Nth call that passed `on` and `when`.",
    "chance": "The probability for each such call. All rollouts of a seed meet the same luck.",
    "until": "Once fired, it fires on every call that passes `on`, until this holds.",
    "limit": "The most calls that it affects in an episode.",
    "effect": "What happens to the call, such as `fail(…)` or `hide(…)`.",
    "persona": "Who the user is, and how they behave.",
    "knows": "What the user can tell the agent.",
    "prompt": "The task, as the agent reads it.",
    "system": "The agent's policy.",
    "answer": "The reference answer, readable as `task.answer`.",
    "max_turns": "The episode is cut short after this many turns. Default: 30.",
    "idle_ok": "True if doing nothing is the right answer.",
    "score": "From 0 to 1. The total is the weighted mean of the scores.",
    "gate": "If this is false, the total is 0.",
    "weight": "This score's weight. Default: 1.",
    "lore": "Told to the model.",
    "variants": "How many different worlds there are. The seed picks one. Default: 1.",
    "narrate": "False serves search results from the index even when there is a model.",
    "url": "The page's address.",
    "title": "The page's title.",
    "date": "The date that search results show.",
    "text": "The page's text, or `simulate(…)` to have the model write it.",
}

RUNTIME_NAMES = {
    "args": "The arguments of this call.",
    "tool": "The name of the tool that was called.",
    "turn": "The number of the turn, from 1.",
    "clock": "Virtual seconds since reset.",
    "history": "The calls so far, each `{tool, args, turn, clock, failed, fired, observation, result}`.",
    "observation": "What the agent saw of the call.",
    "result": "The observation parsed as JSON, else `null`.",
    "failed": "Whether the call was marked failed.",
    "fired": "The names of the perturbations that fired on the call.",
    "reply": 'The agent\'s final answer, or `""`.',
    "reward": "The episode's total, after `submit`.",
    "initial": "The state at reset.",
    "task": "The fields of the `task` block.",
    "screen": "The screen, as the agent last saw it.",
    "target": 'The line of the element acted on, or `""`.',
    "self": "This entity.",
    "index": "This entity's row, from 0.",
}
