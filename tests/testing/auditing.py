"""Short ways to audit a scenario, for tests."""

import scenario
from scenario.testing.suite import run_checks
from tests.support.scripted import source

SAFE = """
let code = randint(100000, 999999)
tool peek() { return code }
task { prompt: "Find the code.", answer: code }
solution {
  peek()
  submit(result)
}
"""

SWITCH = """
hidden { lit: START }
tool press() {
  lit = true
  return "ok"
}
task { prompt: "Light the lamp." TASK }
solution { press() }
"""

TOWNS = """
world land {
  narrate: false
  entity Town[30] { name: unique(place_name()), people: unique(randint(10000, 99999)) }
  page about for t in Town {
    url: f"https://towns.example/{slug(t.name)}"
    title: t.name
    text: f"{t.name} has {t.people} people."
  }
}
"""


def switch(start="false", task=""):
    return SWITCH.replace("START", start).replace(" TASK", task and f", {task}")


def audit(body, seeds=range(8), domain="mcp", **options):
    return {result.check: result for result in run_checks(scenario.loads(source(body, domain)), seeds, **options)}


def troubles(results):
    return {name: result.status for name, result in results.items() if result.status != "passed"}
