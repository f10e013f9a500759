"""The library runs inside someone else's process, and leaves its settings alone. The command line owns its own."""

import gc
import resource
import subprocess
import sys

from scenario.cli import main
from tests.support.scripted import source
from tests.support.server import StandIn

HOST = """
import csv, gc, locale, logging, os, random, resource, signal, sys, warnings

def settings():
    return {
        "collector": (gc.get_threshold(), gc.isenabled(), gc.get_freeze_count()),
        "open files": resource.getrlimit(resource.RLIMIT_NOFILE),
        "csv": (csv.field_size_limit(), csv.list_dialects()),
        "signals": [signal.getsignal(number) for number in signal.Signals],
        "environment": dict(os.environ),
        "interpreter": (sys.getrecursionlimit(), sys.getswitchinterval(), sys.get_int_max_str_digits()),
        "hooks": (sys.excepthook, sys.stdout, sys.stderr, sys.stdout.encoding),
        "paths": (os.getcwd(), list(sys.path)),
        "logging": (logging.root.level, list(logging.root.handlers), logging.root.manager.disable),
        # ruamel.yaml adds filters for its own classes of warning when it is imported.
        "warnings": [rule for rule in warnings.filters if not rule[2].__module__.startswith("ruamel.")],
        "locale": locale.setlocale(locale.LC_ALL),
        "random": random.getstate(),
    }

resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
csv.field_size_limit(100)
before, changed = settings(), set()

def look():
    changed.update(name for name, value in settings().items() if value != before[name])
    return 1

import scenario

world = scenario.load("world.scn", functions={"look": look})
assert world.compile(0).answer == [200_000, "é"]
summary = scenario.rollout(world, range(250), model=sys.argv[1], agent=sys.argv[2], out="out.jsonl", concurrency=250)
assert not summary.invalid, summary
look()
print(sorted(changed))
"""
WORLD = """
extern fn look()
let rows = load("long.csv")
let notes = load("notes.yaml")
let host = randint(0, 1000000000)
task { prompt: f"Ping {host}.", answer: [len(rows[0].text), notes.name] }
tool ping() { "Pings." }
reward looked { score: look() }
"""


def test_the_library_changes_no_setting_and_works_within_low_limits(tmp_path):
    (tmp_path / "world.scn").write_text(source(WORLD))
    (tmp_path / "long.csv").write_text("name,text\na," + "x" * 200_000)
    (tmp_path / "notes.yaml").write_text("name: é", encoding="utf-8")
    with StandIn() as model, StandIn("Done.", delay=0.05) as agent:
        command = [sys.executable, "-c", HOST, model.url, agent.url]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("[]\n", "")
    assert agent.count == 250
    assert 1 < agent.peak <= 24


def test_the_command_line_raises_the_limits_while_it_runs(monkeypatch):
    def settings():
        return gc.get_threshold()[0], resource.getrlimit(resource.RLIMIT_NOFILE)[0]

    during = []
    monkeypatch.setattr("scenario.cli.build_app", lambda _: lambda *_, **__: during.extend(settings()))
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
    try:
        before = settings()
        main(["check"])
        assert settings() == before
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert during[0] == 50_000
    assert during[1] >= (min(hard, 10_240) if hard > 0 else 10_240)
