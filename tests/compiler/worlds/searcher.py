"""An agent for questions of forward hops on `std.worlds.mars`. It learns only through an episode's tools."""

from scenario_compiler.text.hits import parse_hits
from tests.compiler.worlds.solver import Notes, Solver, read_value

# Other words to search with, where pages do not use the question's.
SYNONYMS = {
    "birthplace": "born", "birth date": "born", "ship": "arrived aboard crossing",
    "landing date": "landed touched down", "builder": "built", "home habitat": "lives", "employer": "works employed",
    "winner": "won", "opponent": "defeating", "date": "happened held voted", "location": "happened",
    "lead investigator": "led",
}  # fmt: skip


class SearchNotes(Notes):
    def __init__(self, env, opens_pages):
        super().__init__()
        self.env = env
        self.opens_pages = opens_pages

    def get(self, subject, field):
        if subject is None:
            return None
        queries = [subject, f"{subject} {field}", f"{subject} {SYNONYMS.get(field, field)}"]
        hits = parse_hits(self._call("web_search", queries=queries))
        for hit in hits:
            self.read(hit.title, read_value(hit.date or ""), hit.snippet)
        for hit in [hit for hit in hits[:4] if subject in hit.title] if self.opens_pages else ():
            self.read(hit.title, read_value(hit.date or ""), self._call("web_extractor", url=hit.url))
        return super().get(subject, field)

    def _call(self, tool, **arguments):
        return self.env.step({"name": tool, "arguments": arguments}).observation


def play(env, seed, opens_pages):
    """The reward of one episode."""
    question = env.reset(seed=seed).task
    return env.submit(Solver(SearchNotes(env, opens_pages)).answer(question) or "").reward
