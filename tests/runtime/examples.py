"""The examples, with their `extern` names bound."""

from functools import cache

import scenario
from scenario.core.functions import functions_in
from tests.support.scripted import EXAMPLES

EXAMPLE_FILES = [path for path in sorted(EXAMPLES.rglob("*.scn")) if "\nscenario " in f"\n{path.read_text('utf-8')}"]


@cache
def loaded(path):
    """An example in a folder of its own has its Python beside it. The others share one file."""
    scn = scenario.load(path)
    code = EXAMPLES / "functions.py" if path.parent == EXAMPLES else path.with_suffix(".py")
    externs = scn._program.externs
    return scenario.load(path, functions=functions_in(code, externs)) if externs else scn
