"""A scenario whose user sees, acts, speaks first and may leave."""

from tests.support.scripted import call, source, tagged

OPENING = "My phone has no signal."
BODY = """
hidden { airplane: true, flips: 0, noticed: 0 }
tool line_status() { return "The line is fine." }
tool set_airplane(on: bool "Whether it is on.") {
  "Sets airplane mode."
  airplane = on
  flips += 1
  return "SWITCHED"
}
event notice { on: set_airplane, do { noticed += 1 } }
user {
  persona: "Ann."
  sees: "NO BARS" if airplane else "FOUR BARS"
  tools: [set_airplane]
  opens: true
  ends: true
}
task { prompt: "Help the caller." }
reward fixed { score: not airplane }
solution {
  line_status()
  set_airplane(false)
  expect observation == "SWITCHED"
}
"""
PHONE = source(BODY)
SWITCH_OFF = tagged(call("set_airplane", on=False))


def person(request):
    """Plays Ann from the last message alone, as a function of a request or of its messages."""
    last = getattr(request, "messages", request)[-1]["content"]
    if "you speak first" in last:
        return tagged(OPENING)
    if "Anything else" in last:
        return tagged("###STOP###")
    return SWITCH_OFF if "NO BARS" in last else tagged("It works now.")


def helper(messages, tools):
    return ["Turn airplane mode off.", "Anything else?"][sum(message["role"] == "assistant" for message in messages)]
