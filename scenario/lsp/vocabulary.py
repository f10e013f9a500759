"""A line about each keyword, field and runtime name. A test keeps these in step with the language."""

from __future__ import annotations

from scenario_compiler.syntax import nodes

BLOCKS: dict[str, type[nodes.Block]] = {
    "scenario": nodes.Header,
    "tools": nodes.ToolFile,
    "extern": nodes.Service,
    "example": nodes.Example,
    "perturb": nodes.Perturb,
    "event": nodes.Event,
    "user": nodes.User,
    "shell": nodes.Shell,
    "task": nodes.Task,
    "reward": nodes.Reward,
    "world": nodes.World,
    "page": nodes.Page,
    "screen": nodes.Screen,
}

DECLARATIONS = {
    "scenario": "Names the scenario and its domain. A file without this block is a module.",
    "import": "Makes a module's `let`, `fn` and `type` names available, as `module.name`.",
    "include": "Adds all of a module's declarations to this file. Of a scenario, it makes a variant.",
    "param": "A parameter, set with `--set` or `params=`.",
    "let": "A constant of the episode, drawn at reset. It is not shown to the world model.",
    "each": "`each NAME in LIST`: a constant that goes through the list, one item a seed.",
    "fn": "A function: one expression after `=`, or statements in braces.",
    "extern": "`extern fn` is a Python function, and `extern service` a class or a server. Bind it with `functions=`.",
    "type": "Names a type.",
    "require": "Redraws the episode, or the world, until this condition is true.",
    "hidden": "The state. It is shown to the world model. The agent sees only observations.",
    "track": "State variables that the world model may change in a simulated turn.",
    "invariant": "A condition that the state must always meet. If the model breaks it, the request is retried.",
    "rule": "Tells the world model, in natural language, how the environment behaves.",
    "tool": "A tool that the agent can call. If it has no statements, the world model simulates it.",
    "tools": "Imports tools from an MCP `tools/list` result or an OpenAI tools array.",
    "implement": "Gives a body to an imported or built-in tool, which keeps its schema and description.",
    "shell": "Runs `bash` or `run_shell_command` in code, over the hidden `files`.",
    "command": "A program of the shell. It sees `argv`, `stdin` and `cwd`, and returns its output.",
    "readonly": "Marks tools that never change the state, so that no model is asked what they changed.",
    "example": "A demonstration for the model.",
    "world": "A fictional world of entities and pages.",
    "screen": "A screen that code draws and runs, in the web, os or android format. The first is the start.",
    "perturb": "A fault that changes what a call does. Whether it fires is decided before the call runs.",
    "event": "Changes the state without telling the agent. Whether it fires is checked after every call.",
    "user": "A simulated user. The agent talks to them with the `say` tool.",
    "task": "The agent's task: its prompt, its reference answer and its turn limit.",
    "reward": "A score or a gate, computed when the episode ends.",
    "solution": "A scripted agent that must earn reward 1 on every seed.",
    "test": "A scripted agent with `expect` statements, run by `scenario test`.",
}
WORLD_ITEMS = {
    "entity": "Generates entities of one kind: `entity Kind[count] { … }` or `entity Kind from ROWS`.",
    "page": "A web page, or one for each item of a list.",
    "require": DECLARATIONS["require"],
}
WIDGETS = {
    "heading": "A heading.",
    "text": "A line of text.",
    "alert": "A message that stands out, such as a form's error.",
    "field": 'A text box that is bound to the state: `field "Name" = name`.',
    "select": 'A drop-down list: `select "Size" = size from ["S", "M"]`.',
    "toggle": 'A check box or a switch: `toggle "Gift wrap" = wrap`.',
    "tabs": 'A row of tabs: `tabs "Folders" = folder from ["Inbox", "Sent"]`.',
    "button": "A button. Its block may change the state, and `show` another screen.",
    "link": "A link. Its block may change the state, and `show` another screen.",
    "list": "A list that scrolls, and shows `rows` of its widgets at a time.",
    "dialog": "Hides the rest of the screen, for as long as it is there.",
    "banner": "Leaves the rest of the screen in sight, and keeps it from being used.",
}
STATEMENTS = ("let", "if", "elif", "else", "for", "break", "continue")
BODY_STATEMENTS = (*STATEMENTS, "del", "return")
SCRIPT_STATEMENTS = (*STATEMENTS, "expect", "retry", "require")
OPERATORS = ("and", "or", "not", "in", "if", "else", "for", "true", "false", "null")
TYPES = ("str", "int", "float", "bool", "any", "list", "dict")
SUBMIT = "Ends the episode with the agent's final answer. It costs no turn."

TOOL_FIELDS = (("perturb", "on"), ("event", "on"), ("user", "tools"))
"""The fields that hold tools' names."""

FIELDS = {
    "domain": "The kind of environment. It sets the built-in tools and the format of observations.",
    "about": "Describes the environment to the world model.",
    "start": "The first observation: a shell prompt or a screen.",
    "arguments": 'How a call\'s arguments are validated: `"coerced"` (the default), `"strict"` or `"unchecked"`.',
    "only": "The tools to import from the file. Default: all.",
    "except": "The tools to leave out.",
    "by": "The `extern service` that answers these tools.",
    "with": "The arguments that each episode's service is made with, as a record.",
    "errors": "The names of the exceptions that are failed replies. Any other makes the episode invalid.",
    "timeout": "The seconds that one call may take. Default for a service: 60.",
    "action": "The tool call to demonstrate.",
    "observation": "The observation that the demonstrated call returns.",
    "on": "The tool, screen or widget, or a list of them, whose calls can fire this trigger. Default: all.",
    "when": "A condition that the call must meet. A reward counts, and a screen is open, only while it holds.",
    "calls": "Fires on these of the calls that pass `on` and `when`, counted from 1: `1`, `1..2` or `[1, 4]`.",
    "every": "Fires on every Nth call that passes `on` and `when`.",
    "chance": "The probability of firing on each matching call. All rollouts of a seed get the same draws.",
    "until": "After the trigger fires, it keeps firing on every call that passes `on`, until this is true.",
    "limit": "The maximum number of calls that this trigger affects in an episode.",
    "effect": "What happens to the call, such as `fail(…)` or `hide(…)`.",
    "persona": "Who the user is, and how they behave.",
    "knows": "What the user can tell the agent. It is evaluated once, at reset.",
    "sees": "What the user can see now. It is evaluated afresh for each of their turns.",
    "tools": "The tools that only the user can call. The agent sees neither them nor their calls.",
    "opens": "If true, the user speaks first. Default: false.",
    "ends": "If true, the user may end the episode, but not in a message that confirms something. Default: false.",
    "cwd": "The folder that the shell starts in.",
    "user": "Who is logged in. Default: root.",
    "host": "The machine's name.",
    "env": "The environment variables that the shell starts with.",
    "disk": "The size of the disk, in bytes. A write that does not fit fails.",
    "programs": "Programs that are no `command`, but that are installed, and that `on` may name.",
    "prompt": "The task, as the agent reads it.",
    "system": "The agent's system prompt, such as the rules that it must follow.",
    "answer": "The reference answer, readable as `task.answer`.",
    "max_turns": "The episode is truncated after this many turns. Default: 30.",
    "idle_ok": "True if doing nothing is the right answer.",
    "score": "A score from 0 to 1. The total reward is the weighted mean of the scores.",
    "gate": "If this is false, the total reward is 0.",
    "weight": "This score's weight. Default: 1.",
    "lore": "Background text about this world, shown to the world model.",
    "variants": "How many different worlds there are. The seed picks one. Default: 1.",
    "narrate": "If false, a world's search results come straight from the index. If true, the model dresses a screen.",
    "app": "The app that opens at this screen.",
    "simulate": "Leaves this screen to the model, and tells it what the screen is.",
    "url": "The page's address.",
    "title": "The page's title.",
    "date": "The date that search results show. In a `shell`, the time at reset.",
    "text": "The page's text, or `simulate(…)` to have the model write it.",
}

RUNTIME_NAMES = {
    "args": "The arguments of this call.",
    "tool": "The name of the tool that was called.",
    "turn": "The number of the turn, from 1.",
    "clock": "Virtual seconds since reset.",
    "history": "The calls so far, each `{tool, args, turn, clock, failed, fired, observation, result}`.",
    "observation": "The text that the last call returned to the agent.",
    "result": "The observation parsed as JSON, else `null`.",
    "failed": "Whether the call was marked failed.",
    "fired": "The names of the perturbations that fired on the call.",
    "reply": 'The agent\'s final answer, or `""`.',
    "reward": "The episode's total reward, after `submit`.",
    "initial": "The state at reset.",
    "task": "The fields of the `task` block.",
    "screen": "The screen, as the agent last saw it.",
    "target": 'The line of the screen for the element that the call acts on, or `""`.',
    "self": "This entity.",
    "index": "This entity's row number, from 0.",
}
