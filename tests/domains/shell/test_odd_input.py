"""Whatever an agent types, the turn ends with an observation."""

import random
import shlex

from scenario.domains.shell.programs import PROGRAMS
from tests.support.shells import printed, terminal

WORDS = [
    *(f"-{letter}" for letter in "acdefhilmnprRstuvx"),
    *("", ".", "..", "/", "-", "--", "d", "d/", "d/f", "f", "f/", "f/x", "loop", "dead", "huge", "/dev/null", "/tmp"),
    *("0", "-1", "9" * 30, "1-3", "5G", "+%F%", "%9999s", "@99999999999999", "-9999 years", "u+x", "a:b", "XXX", "é\n"),
    *("--output=", "--help", "--time-style=+%", "x" * 2000, "if=/dev/zero", "of=d", "count=x"),
]
FILES = (
    """{f: "a\\n", "d/f": {mode: 0, owner: "root"}, loop: {link: "loop"}, dead: {link: "no/x"}, huge: {size: 9e15}}"""
)


def test_our_programs_take_any_arguments():
    dice = random.Random(0)
    for name in [*PROGRAMS, "realpath", "diff -r", "wc -c", "dd if=/dev/zero", "tail -f", "ln"]:
        for user in ("root", "ann"):
            env = terminal(f'shell {{ user: "{user}" }}\nhidden {{ files: {FILES} }}')
            for _ in range(2):
                lines = [f"{name} {shlex.join(dice.choices(WORDS, k=dice.randint(0, 4)))}" for _ in range(8)]
                assert "Traceback" not in printed(env, "; ".join(lines))
