import json
import shlex
import sys
from pathlib import Path

import pytest

import scenario
from scenario.core.functions import functions_in

SPECIFICATION = """
openapi: 3.0.0
paths:
  /pets/{id}:
    get:
      operationId: getPet
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
      responses:
        "200": {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
    put:
      operationId: putPet
      requestBody: {content: {application/json: {schema: {$ref: "other.yaml#/Pet"}}}}
components:
  schemas:
    Pet: {required: [name], properties: {name: {type: string}, mother: {$ref: "#/components/schemas/Pet"}}}
"""
BANK = '''
from __future__ import annotations
from dataclasses import dataclass
from typing import Literal

@dataclass
class Payee:
    name: str

class Overdrawn(Exception): ...

class Bank:
    def __init__(self, balance: int, fee=0):
        self.balance = balance
    def pay(self, to: Payee, amount: float, speed: Literal["slow", "fast"] = "slow"):
        """Send money.

        Args:
            amount: In euros.
        """
        if amount > self.balance:
            raise Overdrawn("not enough money")
        return {"to": to.name, "speed": speed}
    @staticmethod
    async def rates(currency=None):
        return "1.1"
    @property
    def secret(self): ...
    def _audit(self): ...
    def state(self): ...
    def close(self): ...
'''


def step(path, service, name, **arguments):
    with scenario.load(path, functions=functions_in(Path(path).with_suffix(".functions.py"), [service])).env() as env:
        env.reset(0)
        found = env.step({"name": name, "arguments": arguments})
    return found.observation, found.failed


def test_a_specification_drafts_without_the_operation_that_cannot_be_read(run):
    Path("api.yaml").write_text(SPECIFICATION)
    code, said = run("draft", "out/pet store", "--tools", "api.yaml")
    assert code == 0 and "left out `putPet`" in said
    assert run("check", "out", "--root", "out") == (0, "1 file: 0 errors, 0 warnings\n")
    direct = scenario.loads('scenario "pet store" { domain: mcp }\ntools "api.yaml" { only: [getPet] }')
    sections = [scn.compile(0).sections[1] for scn in (direct, scenario.load("out/pet store.scn"))]
    assert sections[0] == sections[1] and "mother" in sections[0].text


def test_a_long_list_gives_a_short_file(run):
    Path("tools.json").write_text(json.dumps([{"name": f"t{n}", "description": "word " * 200} for n in range(300)]))
    assert run("draft", "all", "--tools", "tools.json")[0] == 0
    lines = Path("all.scn").read_text().splitlines()
    assert len(lines) < 60 and any("Keep those that you need" in line for line in lines)
    assert len(scenario.load("all.scn").tools) == 300
    assert run("draft", "one", "--tools", "tools.json", "--only", "t7")[0] == 0
    assert [tool["function"]["name"] for tool in scenario.load("one.scn").tools] == ["t7"]


def test_a_class_is_a_service(run):
    Path("bank.py").write_text(BANK)
    assert run("draft", "out/desk", "--python", "bank.py:Bank")[0] == 0
    assert run("check", "out/desk.scn") == (0, "1 file: 0 errors, 0 warnings\n")
    assert 'extern service Bank { with: {"balance": 0}, errors: ["Overdrawn"] }' in Path("out/desk.scn").read_text()
    pay, rates = (tool["function"] for tool in scenario.load("out/desk.scn").tools)
    assert (pay["description"], pay["parameters"]["required"], rates["name"]) == (
        "Send money.",
        ["to", "amount"],
        "rates",
    )
    assert pay["parameters"]["properties"]["amount"] == {"type": "number", "description": "In euros."}
    assert step("out/desk.scn", "Bank", "pay", to={"name": "A"}, amount=0) == ('{"to": "A", "speed": "slow"}', False)
    assert step("out/desk.scn", "Bank", "pay", to={"name": "A"}, amount=5) == ("Error: not enough money", True)
    assert step("out/desk.scn", "Bank", "rates") == ("1.1", False)


def test_a_tool_list_chooses_among_the_methods(run):
    Path("bank.py").write_text(BANK)
    Path("tools.json").write_text('[{"name": "rates"}, {"name": "news"}]')
    assert run("draft", "desk", "--python", "bank.py:Bank", "--tools", "tools.json")[0] == 0
    assert step("desk.scn", "Bank", "rates") == ("1.1", False)
    with pytest.raises(scenario.SimulationError, match="model"):
        step("desk.scn", "Bank", "news")


def test_an_mcp_server_is_a_service(run, tmp_path):
    (tmp_path / "pids").mkdir()
    server = Path(__file__).parents[1] / "runtime/services/server.py"
    command = shlex.join(["env", f"PIDS={tmp_path / 'pids'}", sys.executable, "-S", str(server), "40"])
    assert run("draft", "desk", "--mcp", command)[0] == 0
    assert [tool["function"]["name"] for tool in scenario.load("desk.scn").tools] == ["pay", "balance", "read"]
    assert step("desk.scn", "server", "balance") == ("40", False)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "give something to draft from"),
        (["--about", "A shop.", "--count", "2"], 2, "it needs --model"),
        (["--tools", "none.json"], 1, "none.json: it does not exist"),
        (["--tools", "empty.json"], 1, "There is no tool to draft"),
        (["--python", "bank.py"], 1, "FILE.py:CLASS"),
        (["--python", "bank.py:dataclass"], 1, "is not a class"),
        (["--python", "bank.py:Bank", "--only", "steal"], 1, "`steal` cannot be kept"),
        (["--mcp", "no-such-program"], 1, "there is no program"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(run, arguments, status, cause):
    Path("bank.py").write_text(BANK)
    Path("empty.json").write_text("[]")
    code, said = run("draft", "desk", *arguments)
    assert code == status and cause in said
    assert not list(Path().glob("desk*"))
