import json

import pytest

import scenario


class Imported:
    """A scenario that imports one file, whose model gives `reply` to every call."""

    def __init__(self, folder, content, name="tools.json", fields=""):
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
        (folder / "s.scn").write_text(f'scenario s {{ domain: mcp, arguments: "strict" }}\ntools "{name}" {fields}\n')
        self.scenario = scenario.load(folder / "s.scn")
        self.tools = {tool["function"]["name"]: tool["function"] for tool in self.scenario.tools}

    def call(self, tool, arguments, reply="ok"):
        text = reply if isinstance(reply, str) else json.dumps(reply)
        env = self.scenario.env(model=lambda _: f"<predicted_observation>{text}</predicted_observation>")
        env.reset(seed=0)
        return env.step({"name": tool, "arguments": arguments})

    def takes(self, tool, arguments):
        return not self.call(tool, arguments).failed

    def may_reply(self, tool, arguments, reply):
        try:
            return not self.call(tool, arguments, reply).failed
        except scenario.SimulationError:
            return False


@pytest.fixture
def imported(tmp_path):
    return lambda *args, **options: Imported(tmp_path, *args, **options)
