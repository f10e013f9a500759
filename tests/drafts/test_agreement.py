import scenario
from scenario.core.chat_logs import LoggedCall, LoggedEpisode
from scenario.drafts.agreement import Agreement, agreement


def test_a_turn_that_pauses_is_played_to_its_end():
    """A `command` pauses its line in a scenario that has an `extern fn`."""
    text = "scenario box { domain: terminal }\nshell {}\nextern fn twice(n)\ncommand answer { return twice(21) }"
    scn = scenario.loads(text, functions={"twice": lambda n: 2 * n})
    calls = [
        LoggedCall("bash", {"command": "answer"}, at, reply=f"root@host:~# answer\n{number}\nroot@host:~# ")
        for at, number in enumerate([42, 41])
    ]
    assert agreement(scn, [LoggedEpisode("line 1", calls=calls)]) == Agreement(agreed=1, differed=1)
