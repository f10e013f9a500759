"""Describes a release's interface and draws. It runs on 0.1.0 and on today's code, so it uses only what both have."""

import ast
import enum
import gzip
import hashlib
import inspect
import json
import runpy
from pathlib import Path

import typer.main

import scenario
import scenario.models
from scenario.cli import COMMANDS, build_app

SOURCES = Path(__file__).parent / "sources"
STORED = Path(__file__).parent / "stored"
FUNCTIONS = {"run_cases": runpy.run_path(str(SOURCES / "functions.py"))["run_cases"]}


def load(path):
    return scenario.load(path, functions=FUNCTIONS if Path(path).stem == "fix_the_bug" else None)


def flags():
    """Each command's arguments by position, and its options by each spelling."""
    found = {}
    for name, command in typer.main.get_command(build_app(COMMANDS)).commands.items():
        arguments = [param for param in command.params if param.param_type_name == "argument"]
        for param in command.params:
            keys = [f"#{arguments.index(param)}"] if param in arguments else [*param.opts, *param.secondary_opts]
            for key in keys:
                found[f"{name} {key}"] = {
                    "required": param.required,
                    "values": 0 if getattr(param, "is_flag", False) else param.nargs,
                    "repeats": param.multiple,
                    "default": str(param.default),
                    "choices": _choices(param.type_descriptor.annotation),
                }
    return found


def _choices(kind):
    return [str(choice.value) for choice in kind] if isinstance(kind, enum.EnumType) else []


def public():
    """Every public name but the adapters', and the classes that public functions return."""
    found = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (scenario, scenario.models)
        for name in module.__all__
    }
    summary = scenario.rollout(SOURCES / "refund_desk.scn", [0])
    trace = next(summary.traces())
    returned = (summary, scenario.replay(trace), trace.turns[0], *summary.scenarios.values())
    return found | {type(value).__name__: type(value) for value in returned}


def signatures():
    """Parameters as `[name, kind, default]`. A property or a field has None, and a class also lists its bases."""
    found = _adapters()
    for name, value in public().items():
        if not inspect.isclass(value):
            found[name] = _parameters(value)
            continue
        for base in value.__mro__:
            if base.__module__.startswith("scenario"):
                found |= {f"{name} is a {base.__name__}": None} if base.__name__[0] != "_" else {}
                for member in [*vars(base), *inspect.get_annotations(base)]:
                    if _is_public(member) and not member.startswith("model_"):
                        held = getattr(value, member, None)
                        found[f"{name}.{member}"] = _parameters(held) if inspect.isfunction(held) else None
    # Users get these from functions, and never call them.
    return {name: value for name, value in found.items() if name not in _PRIVATE_CONSTRUCTORS}


_PRIVATE_CONSTRUCTORS = [
    f"{name}.__init__" for name in ("scenario.Env", "scenario.Scenario", "Summary", "Tally", "trl.Factory")
]


def _is_public(name):
    return not name.startswith("_") or name in ("__init__", "__enter__", "__exit__", "__add__", "__call__")


def _parameters(function):
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def _adapters():
    """Read as text, since no one environment can hold every extra."""
    wanted = {
        "gymnasium": ["ScenarioEnv"],
        "trl": ["dataset", "environment_factory", "Factory"],
        "verifiers": ["ScenarioTaskset", "ScenarioConfig", "ScenarioTaskConfig"],
    }
    found = {}
    for module, names in wanted.items():
        tree = ast.parse((Path(scenario.__file__).parent / "adapters" / f"{module}.py").read_text("utf-8"))
        for node in (node for node in tree.body if getattr(node, "name", None) in names):
            prefix = f"{module}.{node.name}." if isinstance(node, ast.ClassDef) else f"{module}."
            for member in node.body if isinstance(node, ast.ClassDef) else [node]:
                if isinstance(member, ast.AnnAssign):
                    found[prefix + member.target.id] = None
                elif isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef) and _is_public(member.name):
                    for argument in ast.walk(member.args):
                        if isinstance(argument, ast.arg):
                            argument.annotation = None
                    found[prefix + member.name] = _parameters(eval(f"lambda {ast.unparse(member.args)}: None"))
    return found


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]


def draws(scn, seed, actions):
    """What a seed decides. The actions are sent with no model, and one that needs a model changes nothing."""
    env = scn.env()
    start = env.reset(seed)
    found = {"task": digest([start.task, start.system]), "answer": digest(scn.compile(seed).answer)}
    found |= {"state": digest(env.state), "fired": []}
    for action in actions:
        try:
            found["fired"].append("(over)" if env.done else " ".join(env.step(action).perturbations))
        except scenario.SimulationError:
            found["fired"].append("(needs a model)")
    return found


def stored(name):
    """The text of a file that the release wrote."""
    return gzip.decompress((STORED / f"{name}.gz").read_bytes()).decode()
