"""One slip in a sound file gives one error, and hides no error elsewhere."""

import re

import pytest

from scenario_compiler.checks.passes import analyse
from scenario_compiler.core.diagnostics import Source
from scenario_compiler.data.files import Files
from tests.support.scripted import EXAMPLES

PLANTED = "let planted = nowhere\n"
SLIPS = {
    "a stray character": lambda line: line + " @",
    "a lost closing bracket": lambda line: re.sub(r"[)\]}]$", "", line),
    "a lost closing quote": lambda line: re.sub(r'(?<!")"$', "", line),
    "an equals for a colon": lambda line: re.sub(r"^(\s+\w+):", r"\1 =", line),
}


@pytest.mark.parametrize("slip", SLIPS.values(), ids=SLIPS)
@pytest.mark.parametrize("name", ["refund_desk", "mars_colony", "full_disk", "ticket_triage"])
def test_a_slip_on_any_line_is_one_error(name, slip):
    lines = (EXAMPLES / f"{name}.scn").read_text(encoding="utf-8").split("\n")
    in_string, tried, cascades = False, 0, []
    for number, line in enumerate(lines):
        in_string ^= '"""' in line
        if in_string or "#" in line or not line or slip(line) == line:
            continue
        text = "\n".join([*lines[:number], slip(line), *lines[number + 1 :]]) + PLANTED
        found = analyse(Source("test.scn", text), Files()).report.diagnostics
        tried += 1
        if len(found) != 2 or found[1].message != "unknown name `nowhere`":
            cascades.append((slip(line), [diagnostic.message for diagnostic in found]))
    assert tried and cascades == []
