"""The examples, with their `extern` names bound."""

from functools import cache

import scenario
from scenario.core.functions import functions_in
from tests.support.scripted import EXAMPLES

EXAMPLE_FILES = [path for path in sorted(EXAMPLES.rglob("*.scn")) if "\nscenario " in f"\n{path.read_text('utf-8')}"]


def python_of(path):
    """An example in a folder of its own has its Python beside it. The others share one file."""
    return EXAMPLES / "functions.py" if path.parent == EXAMPLES else path.with_suffix(".py")


@cache
def loaded(path):
    scn = scenario.load(path)
    externs = scn._program.externs
    return scenario.load(path, functions=functions_in(python_of(path), externs)) if externs else scn
