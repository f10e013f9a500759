"""An ordinary class over SQLite. It knows nothing of the scenario around it."""

import sqlite3


class Bank:
    def __init__(self, balance: int) -> None:
        self.db = sqlite3.connect(":memory:")
        self.db.row_factory = sqlite3.Row
        self.db.execute("CREATE TABLE entries (id INTEGER PRIMARY KEY, payee TEXT, amount INTEGER)")
        self.db.execute("INSERT INTO entries (amount) VALUES (?)", [balance])

    def balance(self) -> int:
        return self.db.execute("SELECT sum(amount) FROM entries").fetchone()[0]

    def pay(self, payee: str, amount: int) -> dict:
        if not 0 < amount <= self.balance():
            raise ValueError(f"the amount must be from 1 to {self.balance()}")
        with self.db:
            entry = self.db.execute("INSERT INTO entries (payee, amount) VALUES (?, ?)", [payee, -amount])
        return {"payment": entry.lastrowid}

    def payments(self) -> list[dict]:
        rows = self.db.execute("SELECT payee, -amount AS amount FROM entries WHERE amount < 0 ORDER BY id")
        return [dict(row) for row in rows]

    def close(self) -> None:
        self.db.close()
