"""Scripted stand-ins for the model, for the examples that code cannot play alone.

Each answers from the call and the state alone, and knows nothing of the solution or the reward.
"""

import json
import re

from scenario.runtime.patches import PATCH
from tests.support.scripted import Scripted, tagged


class Player(Scripted):
    """`act(tool, args, state, earlier)` changes the state, and gives the observation. `earlier` is past arguments."""

    def __init__(self, act):
        super().__init__(self.reply)
        self.act, self.earlier = act, []

    def reply(self, request):
        if request.purpose == "track":
            changed = {name: value for name, value in self.state.items() if value != self.before[name]}
            patch = [{"op": "replace", "path": f"/{name}", "value": value} for name, value in changed.items()]
            return json.dumps({PATCH: patch})
        observation = self.act(self.call["name"], self.call["arguments"], self.state, self.earlier)
        self.earlier.append(self.call["arguments"])
        return tagged(observation)

    def watching(self, env):
        """Lets it see each call, and the state before it."""
        step = env.step

        def watched(action):
            self.call, self.state, self.before = action, env.state, env.state
            return step(action)

        env.step = watched
        return env


def customer(tool, args, state, earlier):
    return "Yes, please. Thank you, goodbye!"


def calendar(tool, args, state, earlier):
    if tool == "calendar-list_events":
        return [event for event in state["events"] if event["day"] == args["day"]]
    state["events"].append({"id": "ev_new", "title": args["title"], **args["start"], "attendees": args["attendees"]})
    return {"id": "ev_new", "status": "confirmed"}


def git(tool, args, state, earlier):
    local, remote = state["local_main"], state["remote_main"]
    if "pull" in args["command"]:
        state["local_main"] = remote + [commit for commit in local if commit not in remote]
        return "Successfully rebased and updated refs/heads/main."
    state["remote_main"] = local
    return "   4f1c2aa..9be07d1  main -> main"


def build_server(tool, args, state, earlier):
    if emptied := re.fullmatch(r"truncate -s 0 (\S+)", args["command"]):
        state["free_mb"] += state["file_sizes_mb"][emptied[1]]
        state["file_sizes_mb"][emptied[1]] = 0
        return f"root@build-7:~# {args['command']}\nroot@build-7:~# "
    state["report_built"] = True
    return "report.pdf written"


PLAYERS = {
    "retail_support": customer,
    "team_calendar": calendar,
    "rejected_push": git,
    "full_disk": build_server,
}
