"""Questions made backwards from a world's data, so that each has exactly one answer."""

from scenario_compiler.worlds.questions.chains import KINDS, ask
from scenario_compiler.worlds.questions.languages import NO_ANSWER_NOTES
from scenario_compiler.worlds.questions.tables import ask_table

__all__ = ["KINDS", "NO_ANSWER_NOTES", "ask", "ask_table"]
