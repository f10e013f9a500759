"""Evaluates a call of a tool that the author wrote, in a script or an `example`."""

from __future__ import annotations

from scenario_compiler.checks.calls import tool_name
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.values import Value, plain
from scenario_compiler.evaluator.expressions import placed, spread_record
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.program.instance import Instance
from scenario_compiler.syntax import nodes


def written_call(call: nodes.Call, instance: Instance, frame: Frame) -> tuple[str, dict[str, Value]]:
    """The tool's name, and its arguments by name as plain data."""
    name, program = tool_name(call.callee), instance.program
    assert name
    names = ["reply"] if name.id == "submit" else program.analysis.tools[name.id].names
    written = dict(zip(names, call.arguments, strict=False)) | {entry.name.id: entry.value for entry in call.keywords}
    try:
        args = {key: program.compiler.expression(value)(frame) for key, value in written.items()}
        for spread in call.spreads:
            more = spread_record(frame, program.compiler.expression(spread)(frame))
            if twice := args.keys() & more.keys():
                raise Fault(
                    f"the argument `{min(twice)}` is given twice", "merge them first: `**{**record, key: value}`"
                )
            args |= more
        return name.id, plain(frame.weigh(args))
    except Fault as fault:
        raise placed(fault, call.span) from None


def example_call(example: nodes.Example, instance: Instance) -> tuple[str, dict[str, Value]]:
    call = example.get("action")
    assert isinstance(call, nodes.Call)
    name, args = written_call(call, instance, instance.frame("example", call.span.text))
    own = {key: value for key, value in args.items() if key != "cursor" or not instance.binding.tools[name].paginated}
    if complaint := instance.binding.tools[name].arguments.complaint(own):
        raise EvaluationError(call.span, f"this example's arguments do not fit `{name}`: {complaint}")
    return name, args
