"""A shell's `command` runs inside the interpreter, and may call out from there."""

import asyncio
import threading

import pytest

import scenario
from tests.runtime.services.banks import AsyncBank, Bank

SOURCE = """
scenario teller { domain: terminal }
shell { cwd: "/srv" }
extern service bank { with: {opening: 50} }
extern fn meet()
command pay { bank.pay(10 + meet()); return f"{bank.balance()} left" }
reward twice { score: bank.state().balance == 30 }
solution { bash("pay; pay | tr a-z A-Z"); expect "30 LEFT" in observation }
"""


class SlowBank(AsyncBank):
    async def pay(self, amount):
        await asyncio.sleep(0.001)
        return await super().pay(amount)


@pytest.mark.parametrize("service", [Bank, SlowBank])
def test_commands_of_many_episodes_wait_at_once(service):
    everyone = threading.Barrier(4, timeout=10)
    scn = scenario.loads(SOURCE, functions={"bank": service, "meet": lambda: everyone.wait() * 0})
    traces = list(scenario.rollout(scn, range(4)).traces())
    assert [(trace.reward, scenario.replay(trace).difference) for trace in traces] == [(1, None)] * 4
