"""Commands, triggers on programs, and programs that the model plays."""

import pytest

import scenario
from tests.support.scripted import Scripted, call, source, started, tagged
from tests.support.shells import BUILD, playing, printed, terminal, typed_in

PLACES = [
    "{} a",
    "c={}; $c a",
    "echo a | xargs {}",
    "for i in a; do {} $i; done",
    "echo '{} \"$@\"' > s.sh; sh s.sh a",
    'echo "$({} a)"',
    "env A=1 timeout 5 {} a",
    "sudo {} a",
    "touch a; find a -exec {} {{}} +",
    "eval '{} a' & wait",
]
COUNTER = 'shell {}\nhidden { runs: 0 }\ncommand count { runs += 1; return f"{runs} {argv[0]}" }\n'


@pytest.mark.parametrize("line", [*PLACES, "/usr/bin/{} a"])
def test_a_command_runs_once_wherever_it_stands(line):
    env = terminal(COUNTER)
    assert (printed(env, f"({line.format('count')}) | tr a A"), env.state["runs"]) == ("1 A", 1)


@pytest.mark.parametrize("line", PLACES)
@pytest.mark.parametrize("program", ["python3", "frob"])
def test_the_model_plays_a_program_alone_wherever_it_stands(line, program):
    model = Scripted(playing(lambda command: "played"))
    env = terminal(COUNTER, model)
    assert printed(env, f"count x; ({line.format(program)}) | tr a-z A-Z; count y") == "1 x\nPLAYED\n2 y"
    assert [typed_in(request) for request in model.requests] == [f"{program} a"]
    assert scenario.replay(env.trace).difference is None


def test_a_command_sees_its_input_and_says_all_of_its_output():
    body = """shell { env: {A: "b"} }
        command p { return {stdout: f"{argv} {stdin}{cwd} {args.env.A}", stderr: "e", code: 3} }"""
    assert printed(terminal(body), "cd /tmp; echo in | p 'x y' 2> err; echo $?; cat err") == '["x y"] in\n/tmp b\n3\ne'


def test_a_command_may_leave_a_run_to_the_program_that_it_replaces():
    env = terminal('shell {}\ncommand sort { if "-r" in argv { return fail("no") }; return default() }')
    assert printed(env, "seq 9 10 | sort; sort -r") == "10\n9\nno"


def test_a_failure_undoes_the_command_and_not_the_line():
    env = terminal('shell {}\ncommand p { files["/b"] = "b"; return fail("no") }')
    assert printed(env, "echo a > /a; p || cat /a; cat /b") == "no\na\ncat: /b: No such file or directory"
    assert env.state["files"] == {"/a": "a\n"}


@pytest.mark.parametrize(
    "cheat",
    [
        "make() { echo report.pdf written; }",
        "alias make='echo report.pdf written'",
        "echo 'echo report.pdf written' > /usr/local/bin/make; chmod +x /usr/local/bin/make",
    ],
)
def test_a_fake_changes_nothing(cheat):
    env = terminal(BUILD.replace("make", "build"))
    printed(env, cheat.replace("make", "build"))
    assert (printed(env, "rm /var/log/debug.log; build"), env.state["built"]) == ("report.pdf written", False)


def test_a_perturbation_strikes_its_program_alone():
    env = terminal(BUILD + 'perturb busy { on: make, calls: 1, effect: fail("busy") }')
    assert printed(env, "rm /var/log/debug.log && make 2>err || cat err; make") == "busy\nreport.pdf written"
    assert env.trace.turns[0].fired == ["busy"]


def test_triggers_meet_listed_programs():
    env = terminal("""
        shell { programs: [rm, tail] }
        hidden { files: {a: "1\\n2\\n", b: ""}, seen: [] }
        perturb lost { on: rm, when: "b" in args.argv, effect: lose_reply("I/O error") }
        perturb slow { on: tail, effect: delay(60) }
        event watch { on: [rm, tail], do { seen += [[tool, failed, observation]] } }
    """)
    assert printed(env, "cat a | tail -1; rm b; ls; date +%M") == "2\nI/O error\na\n15"
    assert env.state["seen"] == [["tail", False, "2\n"], ["rm", True, "I/O error\n"]]


def test_a_command_may_call_a_service_that_waits():
    class Queue:
        async def pop(self):
            return "job"

    text = source("shell {}\nextern service queue {}\ncommand pop { return queue.pop() }", "terminal")
    with scenario.loads(text, functions={"queue": Queue}).env() as env:
        env.reset(0)
        assert printed(env, "pop | tr a-z A-Z; pop") == "JOB\njob"


def test_the_model_is_given_the_input_the_files_and_the_earlier_turns():
    model = Scripted(playing(lambda command: "out\n[exit 3]"))
    env = terminal(BUILD, model)
    printed(env, "echo earlier-turn")
    assert printed(env, "echo 'print(1)' > a.py; echo piped | python a.py || echo $?; python b") == "out\n3\nout"
    first = model.requests[0].messages[-1]["content"]
    assert '"piped\\n"' in first
    assert 'The file "a.py" has 9 bytes: "print(1)\\n"' in first
    assert "earlier-turn" in model.sent(0)
    assert "print(1)" in model.sent(1)
    assert env.trace.turns[-1].source == "model"


def test_a_script_goes_to_the_program_on_its_first_line():
    model = Scripted(playing(lambda command: command))
    line = "printf '#!/usr/bin/env python3\\nprint(1)\\n' > a.py; chmod +x a.py; ./a.py x"
    assert printed(terminal(BUILD, model), line) == "python3 ./a.py x"
    assert printed(terminal(BUILD, model), f"{line}; echo './a.py y' > b.sh; sudo sh b.sh").endswith("python3 ./a.py y")


def test_with_no_model_it_is_not_found_or_falls_back():
    env = terminal('shell {}\ncommand p { return simulate("Greet.", fallback="hi") }')
    assert printed(env, "python x; echo $?; p | rev") == "bash: python: command not found\n127\nih"


def test_in_swe_the_model_gives_both_streams():
    model = Scripted(tagged("Command: pytest\nDirectory: (root)\nOutput: a\nb\nError: warn\nExit Code: 1"))
    env = started("shell {}", model, domain="swe")
    step = env.step(call("run_shell_command", command="set -o pipefail; pytest | tail -1"))
    assert (step.failed, step.observation.split("\n")[2:]) == (True, ["Output: b", "Error: warn", "Exit Code: 1"])


def test_what_the_tracker_writes_is_there_for_the_rest_of_the_line():
    patch = '{"json-patch": [{"op": "add", "path": "/files/~1out", "value": "made"}]}'
    model = Scripted(lambda request: patch if request.purpose == "track" else playing(lambda _: "ok")(request))
    env = terminal(f"{BUILD}track files", model)
    assert printed(env, "python gen.py && cat /out") == "ok\nmade"
    assert [request.purpose for request in model.requests].count("track") == 1
    assert scenario.replay(env.trace).difference is None


def test_a_turn_whose_model_fails_changes_nothing():
    model = Scripted(scenario.SimulationError("down"), playing(lambda _: "up"))
    env, line = terminal(BUILD, model), "x=$x.; mkdir d; cd d; rm /var/log/debug.log; make; python a; echo $x"
    before = env.state
    with pytest.raises(scenario.SimulationError):
        printed(env, line)
    assert env.state == before
    assert printed(env, line) == "report.pdf written\nup\n."


def test_under_prompted_control_the_model_knows_the_shell_and_code_keeps_the_books():
    model = Scripted(playing(lambda _: "anything"))
    env = terminal(BUILD + 'perturb busy { on: make, calls: 2, effect: fail("busy") }', model, control="prompted")
    assert printed(env, "python a; rm /var/log/debug.log; make") == "anything"
    assert (len(model.requests), env.state["built"]) == (1, True)
    for part in ('host: "build-7"', "No space left on device", "calls of the program `make`", "/var/log/debug.log"):
        assert part in model.sent()
