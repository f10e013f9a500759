"""Scenarios with a shell, and what their commands print."""

from tests.support.scripted import action_in, call, started, tagged

BUILD = """
shell { cwd: "/srv/app", host: "build-7" }
hidden {
  files: {"/srv/app/notes.txt": "a\\nb\\n", "/var/log/debug.log": {size: 9000000000}}
  built: false
}
command make {
  if "/var/log/debug.log" in files { return fail("make: write error: No space left on device") }
  built = true
  return "report.pdf written"
}
"""


def terminal(body=BUILD, model=None, **options):
    return started(f'{body}\ntask {{ prompt: "Go.", max_turns: 2000 }}', model, domain="terminal", **options)


def printed(env, command):
    """What is on the screen between the command and the next prompt."""
    shown = env.step(call("bash", command=command)).observation
    return shown.partition(f"{command}\n")[2].rpartition("\n")[0]


def typed_in(request):
    return action_in(request)[0]["keystrokes"].removesuffix("\n")


def playing(output):
    """A model that shows a whole screen. `output` is a function of the command."""
    return lambda request: tagged(f"root@h:~# {typed_in(request)}\n{output(typed_in(request))}\nroot@h:~# ")
