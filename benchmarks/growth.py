"""What an episode costs, against the size of the state that it does not touch and the turns before it."""

from __future__ import annotations

import gc
import tracemalloc

import scenario
from benchmarks.measuring import row, seconds_each, table

LEDGER = """
scenario ledger { domain: mcp }
param size = 10
hidden { accounts: {f"a{n}": {balance: n} for n in range(size)}, log: [], open: {f"a{n}": 0 for n in range(size)} }
tool pay(id: str) {
  let account = accounts[id]
  account.balance += 1
  log += [{id: id, turn: turn}]
  del open[id]
  open[id] = turn
  return account
}
perturb flaky { chance: 0.1, effect: fail("busy") }
task { prompt: "Pay.", max_turns: 1000000 }
"""
ACTION = {"name": "pay", "arguments": {"id": "a1"}}

SHOP = """
scenario shop { domain: swe }
param size = 10
each job in [{name: "ship", arguments: {id: f"o{n}"}} for n in range(100)]
require size >= 100
hidden {
  db: {orders: {f"o{n}": {status: "open", items: [{price: n}]} for n in range(size)}}
  queue: [{id: n} for n in range(size)]
  files: {f"src/{n % 100}/{n}.py": "pass" for n in range(size)}
}
tool ship(id: str) {
  db.orders[id].status = "shipped"
  db.orders[id].items[0].price += 1
  return db.orders[id]
}
tool take() {
  let first = queue[0]
  del queue[0]
  return first
}
task { prompt: "Ship." }
reward shipped { score: same_state([job]) }
"""
EPISODES, ROUNDS = 100, 7
CALLS = {
    "Changing one row": {"name": "ship", "arguments": {"id": "o0"}},
    "Deleting a list's first item": {"name": "take"},
    "Creating a file": {"name": "write_file", "arguments": {"file_path": "src/new.py", "content": ""}},
}


def with_history() -> None:
    table("Accounts in the state", "Turns before", "A step")
    for size, before in [(10, 10), (100_000, 10), (10, 100_000)]:
        env = scenario.loads(LEDGER, {"size": size}).env()
        env.reset(0)
        for _ in range(before):
            env.step(ACTION)
        row(f"{size:,}", f"{before:,}", f"{seconds_each(lambda _, env=env: env.step(ACTION), 100) * 1e6:.0f} µs")


def played(shop: scenario.Scenario, *actions: object) -> scenario.Env:
    env = shop.env()
    env.reset(0)
    for action in actions:
        assert not env.step(action).failed
    return env


def costs(size: int) -> dict[str, tuple[float, str]]:
    shop = scenario.loads(SHOP, {"size": size})
    env = played(shop, *CALLS.values())
    seconds = {
        "`reset`": seconds_each(shop.env().reset, EPISODES),
        "`fork`": seconds_each(lambda _: env.fork(), EPISODES),
    }
    for name, action in CALLS.items():
        envs = [played(shop) for _ in range(EPISODES * ROUNDS)]
        seconds[name] = seconds_each(lambda n, envs=envs, action=action: envs[n].step(action), EPISODES)
    envs = [played(shop, CALLS["Changing one row"]) for _ in range(EPISODES * ROUNDS)]
    assert envs[0].fork().submit().reward == 1
    seconds["A reward with `same_state`"] = seconds_each(lambda n: envs[n].submit(), EPISODES)
    tracemalloc.start()
    live = [played(shop, *CALLS.values()) for _ in range(EPISODES)]
    gc.collect()
    held = tracemalloc.get_traced_memory()[0] / len(live)
    tracemalloc.stop()
    return {name: (each * 1e6, "µs") for name, each in seconds.items()} | {"An episode's memory": (held / 1000, "KB")}


def with_data() -> None:
    table("Work", "10,000 rows in each table", "100,000 rows", "Ratio")
    small, large = costs(10_000), costs(100_000)
    for name, (cost, unit) in small.items():
        row(name, f"{cost:.0f} {unit}", f"{large[name][0]:.0f} {unit}", f"{large[name][0] / cost:.2f}")


if __name__ == "__main__":
    with_history()
    print()
    with_data()
