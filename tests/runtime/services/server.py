"""An MCP server for the tests: `server.py OPENING`. It leaves a file named by its process id in `$PIDS`.

It speaks the protocol by hand, since the SDK's server takes a second to start.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

NAMES = ["pay", "balance", "state", "read"]
left = int(sys.argv[1])


def text(value, **more):
    return {"content": [{"type": "text", "text": value}], **more}


def call(name, amount=0):
    global left
    if name == "state":
        return {"content": [], "structuredContent": {"balance": left}}
    if name == "read":
        return text(f"{Path('a/b.txt').read_text()} {os.environ['API_KEY']}")
    if name == "pay" and left == 13:
        key = os.environ["API_KEY"]
        print(f"ledger is corrupt, key {key[:5]}\n   {key[5:]}", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "pay" and left == 14:
        Path(os.environ["PIDS"]).with_name("stuck").touch()
        time.sleep(600)
    if amount > left:
        return text("not enough money", isError=True)
    left -= amount
    return text("Paid." if name == "pay" else str(left))


def answer(method, params):
    if method == "initialize":
        info = {"name": "bank", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        page = int(params.get("cursor", 0))
        more = {"nextCursor": str(page + 1)} if NAMES[page + 1 :] else {}
        return {"result": {"tools": [{"name": NAMES[page], "inputSchema": {"type": "object"}}], **more}}
    if method == "tools/call":
        return {"result": call(params["name"], **params.get("arguments", {}))}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    pids = Path(os.environ["PIDS"])
    alive = [path for path in pids.iterdir() if Path("/proc", path.name).exists()]
    (pids / str(os.getpid())).write_text(str(len(alive) + 1))
    for line in sys.stdin:
        if "id" in (asked := json.loads(line)):
            reply = answer(asked["method"], asked.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
