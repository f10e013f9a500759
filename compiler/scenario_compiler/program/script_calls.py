"""Evaluates a call of a tool that the author wrote, in a script or an `example`."""

from __future__ import annotations

from contextlib import suppress

from scenario_compiler.checks.calls import BY_NAME, arguments_by_name, is_by_name, tool_name
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import Value, plain, preview
from scenario_compiler.evaluator.expressions import placed, spread_record
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.program.instance import Instance
from scenario_compiler.syntax import nodes


def written_call(call: nodes.Call, instance: Instance, frame: Frame) -> tuple[str, dict[str, Value]]:
    """The tool's name, and its arguments by name as plain data."""
    name, program = tool_name(call.callee), instance.program
    assert name
    by_name = is_by_name(call, program.analysis)
    names = BY_NAME if by_name else ["reply"] if name.id == "submit" else program.analysis.tools[name.id].names
    written = arguments_by_name(call, names)
    try:
        args = {key: program.compiler.expression(value)(frame) for key, value in written.items()}
        for spread in call.spreads:
            more = spread_record(frame, program.compiler.expression(spread)(frame))
            if twice := args.keys() & more.keys():
                raise Fault(
                    f"the argument `{min(twice)}` is given twice", "merge them first: `**{**record, key: value}`"
                )
            args |= more
        args = plain(frame.weigh(args))
        return _named_call(args.get("name"), args.get("arguments")) if by_name else (name.id, args)
    except Fault as fault:
        raise placed(fault, call.span) from None


def _named_call(name: Value, arguments: Value) -> tuple[str, dict[str, Value]]:
    if not isinstance(name, str):
        raise Fault(f"`call` needs a tool's name, not {preview(name)}")
    if isinstance(arguments, str):  # As chat logs hold them.
        with suppress(ValueError):
            arguments = parse_json(arguments)
    if not isinstance(arguments, dict | None):
        raise Fault(f"`call` needs a record of arguments, not {preview(arguments)}")
    if name == "submit" and arguments and list(arguments) != ["reply"]:
        raise Fault(f"`submit` takes only `reply`, not {preview(arguments)}")
    return name, arguments or {}


def example_call(example: nodes.Example, instance: Instance) -> tuple[str, dict[str, Value]]:
    call = example.get("action")
    assert isinstance(call, nodes.Call)
    name, args = written_call(call, instance, instance.frame("example", call.span.text))
    own = {
        key: value for key, value in args.items() if key != "cursor" or not instance.binding.all_tools[name].paginated
    }
    if complaint := instance.binding.all_tools[name].arguments.complaint(own):
        raise EvaluationError(call.span, f"this example's arguments do not fit `{name}`: {complaint}")
    return name, args
