"""A declared step's cost, against the size of the state that it does not touch and the turns before it."""

from __future__ import annotations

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

if __name__ == "__main__":
    table("Accounts in the state", "Turns before", "A step")
    for size, before in [(10, 10), (100_000, 10), (10, 100_000)]:
        env = scenario.loads(LEDGER, {"size": size}).env()
        env.reset(0)
        for _ in range(before):
            env.step(ACTION)
        row(f"{size:,}", f"{before:,}", f"{seconds_each(lambda _, env=env: env.step(ACTION), 100) * 1e6:.0f} µs")
