"""What every adapter's suite plays: one awkward scenario, a world model that dies, and the recipes of the manual."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import scenario
from tests.support.scripted import EXAMPLES, ROOT, call, solve, tagged
from tests.support.server import StandIn

SECRET = "swordfish"
REFUND_DESK = EXAMPLES / "refund_desk.scn"
SCENARIO = str(Path(sys.executable).with_name("scenario"))

SCHEMA = {
    "type": "object",
    "properties": {"from": {"$ref": "#/$defs/Person"}, "dry-run": {"type": "boolean"}, "self": {"type": "integer"}},
    "required": ["from"],
    "$defs": {"Person": {"type": "object", "properties": {"name": {"anyOf": [{"type": "string"}, {"type": "null"}]}}}},
}
AWKWARD_CALL = call("github-create_issue", **{"from": {"name": "Zoë"}, "dry-run": True, "self": 3})

VAULT = f"""
scenario vault {{ domain: mcp }}
param size: 1..9 = 1
hidden {{ code: "{SECRET}", count: 0, doors: {{front: 1}} }}
tools "tools.json"
tool reset(n: int = 1) {{
  "Add to the count."
  count += n
  return {{count: count}}
}}
tool _buggy() {{ return doors[code] }}
task {{ prompt: f"Count to {{size}}.", system: "Be brief.", answer: "{SECRET}", max_turns: 3 }}
reward counted_right {{ score: count == size }}
reward said_done {{ score: reply == "done" }}
"""


def vault_file(folder):
    tools = [{"name": "github-create_issue", "description": "Open an issue.", "inputSchema": SCHEMA}]
    (folder / "tools.json").write_text(json.dumps({"tools": tools}))
    (folder / "vault.scn").write_text(VAULT)
    return folder / "vault.scn"


def vault(folder):
    return scenario.load(vault_file(folder))


def world():
    """A world model's server, for a test to kill with `stop()`."""
    return StandIn(tagged({"opened": 1}))


def solution_calls(seed):
    """The calls that earn `refund_desk` its full reward."""
    return [call(turn.tool, **turn.args) for turn in solve(scenario.load(REFUND_DESK), seed).trace.turns]


def written(*calls):
    """Calls as the text that a Qwen model generates for them."""
    return "\n".join(f"<tool_call>\n{json.dumps(made)}\n</tool_call>" for made in calls)


def recipe(heading, language="python", addresses=None, page="training", number=0):
    """A code block of the manual, with the test's own servers in place of each port that it names."""
    section = (ROOT / f"docs/{page}.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    code = re.findall(rf"```{language}[^\n]*\n(.*?)```", section, re.DOTALL)[number]
    code = re.sub(r"http://localhost:(\d+)(/v1)?", lambda found: addresses[int(found[1])], code)
    return code.replace("examples/", f"{EXAMPLES}/")


def activated():
    """The variables of a shell in which this virtual environment is active."""
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@contextlib.contextmanager
def served(*arguments):
    """Runs `scenario serve` on a free port. Gives the process, with its `url`, and after the block its `log`."""
    command = [SCENARIO, "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            seen = ""
            while not (found := re.search(r"Serving \S+ at (\S+)\n", seen)):
                line = server.stderr.readline()
                assert line, seen
                seen += line
            server.url = found[1]
            yield server
        finally:
            server.terminate()
            server.log = server.communicate(timeout=60)[1]
