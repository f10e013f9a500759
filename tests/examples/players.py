"""Scripted stand-ins for the model, for the examples that code cannot play alone.

Each answers from the call and the state alone, and knows nothing of the solution or the reward.
"""

import json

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


PLAYERS = {
    "retail_support": customer,
    "team_calendar": calendar,
}
