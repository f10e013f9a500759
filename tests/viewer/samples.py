"""Traces for the viewer's tests, played on the real runtime."""

import scenario
from scenario.models import Completion, Usage
from tests.support.scripted import Scripted, call, source, tagged

HOSTILE = (
    "</script><script>window.hacked = 1</script><!-- <script> <img src=x onerror='window.hacked = 2'>"
    " &amp; $title \u2028 \x1b[2J \u202e😀"
)

SHOP = source("""
param padding = 0
hidden { stock: {pens: 5, ink: 1}, sold: [], code: "XK-4471" }
tool echo(text: str) { return text }
tool sell(item: str) {
  stock[item] -= 1
  if stock[item] == 0 { del stock[item] }
  sold += [item]
  return {left: get(stock, item, 0)}
}
tool review() { return simulate("A short review.", facts=["pens"]) }
perturb outage { on: sell, when: args.item == "paper", effect: fail("down") }
perturb secret { on: review, effect: hide(initial_code) }
let initial_code = code
event audit { on: sell, when: not failed and args.item == "ink", do { code = "none" } }
task { prompt: "Sell two things.", max_turns: 500 }
reward sales { score: min(len(sold), 2) / 2 }
""")


def played(*actions, seed=0, model=None, scn=None, reply="done", **options):
    env = (scn or scenario.loads(SHOP)).env(model, **options)
    env.reset(seed)
    for action in actions:
        env.step(action)
    env.submit(reply)
    return env.trace


def eventful():
    """One episode with each thing that a turn can show."""
    model = Scripted(
        Completion("<think>Perhaps pencils.</think>" + tagged("Fine pencils."), usage=Usage(900, 0, 20)),
        Completion("<think>It must name pens.</think>" + tagged("Fine pens."), usage=Usage(950, 900, 25)),
    )
    sales = [call("sell", item=item) for item in ("paper", "pens", "ink")]
    return played(call("echo", text=HOSTILE), *sales, call("review"), "nonsense", model=model, reply=HOSTILE)


def many(count):
    """Seed n sells n % 3 pens, so it earns 0, 0.5 or 1."""
    scn = scenario.loads(SHOP)
    return [
        played(call("echo", text=f"marker-{n}-x"), *[call("sell", item="pens")] * (n % 3), seed=n, scn=scn)
        for n in range(count)
    ]


def saved(path, traces):
    path.write_text("".join(trace.to_json() + "\n" for trace in traces), encoding="utf-8")
    return path


def as_version_1(trace):
    """Release 0.1.0 recorded none of these."""
    return trace.model_copy(
        update={"version": 1, "answer": None, "weights": {}, "gates": [], "fault": None, "failed_turn": None}
    )
