"""No mutation of an example crashes or hangs the compiler. Set `MUTATIONS=5000` for a long run."""

import os
import re

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import scenario
from tests.support.scripted import EXAMPLES

PIECE = re.compile(r"\w+|\s+|.")
PATHS = sorted(EXAMPLES.glob("*.scn"))
PIECES = {path: PIECE.findall(path.read_text(encoding="utf-8")) for path in PATHS}
ODD = [*"{}[]()\"'\\\n,:.=*-?|#\0é", '"""', 'f"', "..", "**", " not ", " for x in ", " if ", "\r\n", "\ud800"]
VALUES = ["null", "true", "0", "-1", "1e308", "9" * 30, "0.5", '""', "[]", "{}", "(1, 2)", "task", "self", "args"]
VALUES += ["fail(1)", "simulate()", "date('2041-03-09')", "history", "initial", "len", "1..3", "{a: [{}]}"]

numbers = st.integers(0, 2**16)
edits = st.lists(st.tuples(st.integers(0, 7), numbers, numbers), min_size=1, max_size=3)


def mutated(pieces, changes):
    """Half the edits keep the syntax whole, so that they reach the later passes."""
    pieces = list(pieces)
    for how, first, second in changes:
        words = [n for n, piece in enumerate(pieces) if piece[:1].isalnum()] or [0]
        at, word, other = first % len(pieces), words[first % len(words)], words[second % len(words)]
        if how == 0:
            pieces[at : at + 1 + second % 8] = [""]
        elif how == 1:
            pieces.insert(at, ODD[second % len(ODD)])
        elif how == 2:
            pieces[at:at] = pieces[other : other + 12]
        elif how == 3:
            pieces = pieces[: at + 1]
        elif how == 4:
            pieces[word] = pieces[other]
        elif how == 5:
            pieces[word] = VALUES[second % len(VALUES)]
        else:
            lines = "".join(pieces).split("\n")
            settable = [
                n for n, line in enumerate(lines) if re.match(r"\s*(\w+:|(let|param) .*=|return) .*[^{\[(]$", line)
            ]
            line = (settable or [0])[first % len(settable or [0])]
            value = VALUES[second % len(VALUES)] if how == 6 else pieces[other]
            lines[line] = re.sub(r"(:|=|return) .*", lambda match, value=value: f"{match[1]} {value}", lines[line])
            pieces = PIECE.findall("\n".join(lines)) or [""]
    return "".join(pieces)


@settings(
    max_examples=int(os.environ.get("MUTATIONS", 80)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.sampled_from(PATHS), edits)
def test_a_mutated_example_compiles_or_gets_a_diagnostic(path, changes):
    try:
        loaded = scenario.loads(mutated(PIECES[path], changes), name=str(path))
        loaded.compile(0)
    except (scenario.CompileError, scenario.EvaluationError) as error:
        assert re.search(r":\d+:\d+: error: |\.scn: error: ", str(error))
