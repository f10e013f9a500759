"""A service of each kind, and a scenario around them."""

import json
import sqlite3
import threading

import scenario

PAY = {"name": "pay", "arguments": {"amount": 10}}
BALANCE = {"name": "balance", "arguments": {}}
TOOLS = {"pay": {"amount": {"type": "integer"}}, "balance": {}}
SOURCE = """
scenario bank { domain: mcp }
extern service bank { with: {opening: 50}, errors: ["ValueError"] }
tools "tools.json" { by: bank }
task { prompt: "Pay 10." }
reward once { score: bank.state().balance == 40 }
solution { pay(amount=10); expect bank.state().balance == 40 }
"""


def written(folder, more="", source=SOURCE, tools=TOOLS):
    listed = [
        {"name": name, "inputSchema": {"type": "object", "properties": fields, "required": list(fields)}}
        for name, fields in tools.items()
    ]
    (folder / "tools.json").write_text(json.dumps(listed))
    (folder / "bank.scn").write_text(source + more)
    return folder / "bank.scn"


def loaded(folder, service, *more, **options):
    return scenario.load(written(folder, *more, **options), functions={"bank": service})


def counted_bank():
    """A class of its own for each test, which lists the objects that were made."""

    class Counted(Bank):
        made = []  # noqa: RUF012

        def __init__(self, opening):
            super().__init__(opening)
            self.made.append(self)

    return Counted


class Bank:
    def __init__(self, opening: int):
        self.db = sqlite3.connect(":memory:")
        self.db.execute("CREATE TABLE account AS SELECT ? AS balance", [opening])
        self.threads, self.payments, self.closes = {threading.get_ident()}, 0, 0

    def pay(self, amount: int):
        self.threads.add(threading.get_ident())
        self.payments += 1
        if amount > self.balance():
            raise ValueError("not enough money")
        self.db.execute("UPDATE account SET balance = balance - ?", [amount])
        return "Paid."

    def balance(self):
        return self.db.execute("SELECT balance FROM account").fetchone()[0]

    def state(self):
        return {"balance": self.balance()}

    def close(self):
        self.db.close()
        self.closes += 1


class AsyncBank:
    def __init__(self, opening):
        self.left = opening

    async def pay(self, amount):
        self.left -= amount
        return "Paid."

    async def balance(self):
        return self.left

    async def state(self):
        return {"balance": self.left}
