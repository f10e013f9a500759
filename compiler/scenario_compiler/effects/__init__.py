"""Effects. Each class is one effect whole: its signature, its sentence for the prompt, and its transform."""

from scenario_compiler.effects.always import Delay, Hide
from scenario_compiler.effects.base import Effect, Shape, Takeover, overrules
from scenario_compiler.effects.shapes import Inject, Instruct, Paginate
from scenario_compiler.effects.takeovers import Fail, Overlay

__all__ = [
    "Delay",
    "Effect",
    "Fail",
    "Hide",
    "Inject",
    "Instruct",
    "Overlay",
    "Paginate",
    "Shape",
    "Takeover",
    "overrules",
]
