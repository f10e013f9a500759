"""A scenario with a large database, and a small data file that each seed picks."""

import json
from pathlib import Path

import scenario

MARK = "only-in-the-database"
SHOP = """scenario shop { domain: mcp }
let DB = load("db.json")
let job = load(f"jobs/{randint(0, 5)}.json")
hidden { orders: DB.orders, wanted: job.order }
tool cancel(id: str) { orders[id].status = "cancelled"; return "done" }
task { prompt: f"Cancel {wanted}.", answer: wanted }
reward done { gate: orders[wanted].status == "cancelled" }
reward brief { score: turn < 2, weight: 3 }
solution { cancel(wanted); submit("Done.") }
"""


def write_database(size=400, status="open"):
    orders = {f"o{n}": {"status": status, "note": f"Order {n}. " + "Leave it at the door. " * 9} for n in range(size)}
    Path("db.json").write_text(json.dumps({"mark": MARK, "orders": orders}))
    return orders


def write_shop(source=SHOP):
    """In the current folder."""
    Path("jobs").mkdir()
    for n in range(6):
        Path(f"jobs/{n}.json").write_text(json.dumps({"order": f"o{n}"}))
    Path("shop.scn").write_text(source)
    return write_database()


def lines(path="out.jsonl"):
    return Path(path).read_text().splitlines(keepends=True)


def assert_whole(count, path="out.jsonl"):
    """The database is there once, and every trace replays."""
    traces = list(scenario.read_traces(path))
    assert [(trace.lacks, scenario.replay(trace).difference) for trace in traces] == [([], None)] * count
    assert Path(path).read_text().count(MARK) == 1
    return traces
