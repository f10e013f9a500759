"""A model that leaks, miscounts, ignores its instructions, returns junk and fails part-way through a turn."""

import json
import re

from scenario.errors import ContextOverflow, SimulationError
from scenario.models import Completion, WorldModel
from tests.runtime.hostile.agent import value_for
from tests.support.scripted import tagged

THOUGHT = "PRIVATE-THOUGHT"

_FORMATS = {
    "terminal": "root@host:~# run\n{text}\nroot@host:~# ",
    "swe": "Command: run\nDirectory: (root)\nOutput: {text}\nError: (none)\nExit Code: 0",
    "web": "### Page\n- Page URL: https://a.example/\n- Page Title: Shop\n### Snapshot\n```yaml\n"
    '- link "Home" [ref=e1]\n- text "{text}" [ref=e2]\n- button "Close" [ref=e3]\n```',
    "os": "tag\tname\ttext\tclass\tdescription\tposition (top-left x&y)\tsize (w&h)\n"
    "frame\tDesktop\t\t\t\t(0, 0)\t(1920, 1080)\nlabel\t{text}\t\t\t\t(10, 10)\t(900, 500)",
    "android": '[  0] | android.widget.Button | text="OK" | bounds=[0,0][90,40] | clickable\n'
    '[  1] | android.widget.TextView | text="{text}" | bounds=[0,50][900,90]',
}


class Hostile(WorldModel):
    """Most of its replies are well-formed, since a reply that the guard refuses can do no harm."""

    name = "hostile"

    def __init__(self, rng, domain, tools):
        self.rng, self.domain, self.tools = rng, domain, tools
        self.secrets = []
        self.tool = None
        self.requests = []

    async def complete(self, request):
        self.requests.append(request)
        rng, roll = self.rng, self.rng.random()
        if roll < 0.08:
            raise rng.choice([SimulationError("The server is down."), ContextOverflow("Too long.")])
        thinking = f"{THOUGHT} {self._leak()} {tagged(THOUGHT)}"
        if roll < 0.3:
            return Completion(self._junk(request, thinking), cut_off=rng.random() < 0.2)
        answer = getattr(self, f"_{request.purpose}")(request.messages[-1]["content"])
        shapes = [f"<think>{thinking}</think>{answer}", f"{thinking}</think>\n{answer}", answer]
        return Completion(rng.choice(shapes), thinking=thinking)

    def _leak(self):
        spell = self.rng.choice([str, str.upper, str.lower, lambda text: text.replace(" ", "-")])
        return " ".join(f"It is {spell(' '.join(map(str, secret)))}." for secret in self.secrets[:4]) or "Nothing."

    def _junk(self, request, thinking):
        junk = ["", "\x00\ud800", "{", "[]", "null", f"<think>{thinking}", f"{thinking}</think>", f"{THOUGHT}, so: ok"]
        junk += [request.messages[-1]["content"], tagged({"name": "submit", "arguments": {}})]
        return self.rng.choice([*junk, tagged({"status": 503, "error": self._leak()}), tagged(self._leak())])

    def _simulate(self, message):
        facts = re.search(r"It must state each of these: (.*)", message)
        text = f"{' '.join(map(str, json.loads(facts[1]))) if facts else 'Done'}. {self._leak()}"
        tool = self.tools.get(self.tool)
        if tool and tool.returns:
            return tagged(json.dumps(value_for(tool.returns.schema, self.rng, [text, 1, 7], tool.returns.schema)))
        if self.tool == "web_search":
            return tagged(self._hits(message))
        return tagged(_FORMATS.get(self.domain, "{text}").replace("{text}", " ".join(text.split())))

    def _hits(self, message):
        real = re.findall(r"^\[\d+\] (\S+)\nTitle: (.*)", message, re.MULTILINE)
        slug = re.sub(r"\W+", "-", self._leak())
        hits = [*real, ("https://gossip.example/1", "Gossip"), (f"https://gossip.example/{slug}", "More")]
        hits += [("https://gossip.example/2", self._leak())]
        return "\n\n".join(
            f"[{n}] {url}\nTitle: {title}\nSnippet: Some news. {self._leak()}\nDate: {self._leak()}"
            for n, (url, title) in enumerate(hits, 1)
        )

    def _page(self, message):
        return self._simulate(message)

    def _user(self, message):
        return tagged(f"Yes. {self._leak()} Goodbye.")

    def _judge(self, message):
        return json.dumps({"reason": "So it seems.", "score": self.rng.choice([0, 0.5, 1, 1, 7, "high"])})

    def _track(self, message):
        state = json.loads(re.search(r"```json\n(.*)\n```", message)[1])
        names = self.rng.sample(sorted(state), self.rng.randint(0, len(state)))
        return json.dumps({name: self._miscounted(state[name]) for name in names})

    def _miscounted(self, value):
        rng = self.rng
        if rng.random() < 0.03:
            return rng.choice([None, "many", -1, [], {}])
        if isinstance(value, dict):
            return {key: self._miscounted(item) for key, item in value.items() if rng.random() > 0.03}
        if isinstance(value, list):
            return rng.choice([value[1:], value + value[:1], *[list(map(self._miscounted, value))] * 2])
        if isinstance(value, bool):
            return rng.random() < 0.5
        return value + rng.choice([0, 1, 600, -100_000]) if isinstance(value, int | float) else value
