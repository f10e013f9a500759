"""Hidden `files` is the disk."""

import sys

import pytest

import scenario
from scenario.domains.shell import image
from scenario.domains.shell.programs import PROGRAMS
from tests.support.scripted import call, started
from tests.support.shells import BUILD, printed, terminal
from tests.support.values import value


def test_the_shell_lasts_from_turn_to_turn():
    env = terminal()
    printed(env, "x=1; export Y=2; f() { echo f$x; }; alias l='ls -a'; set -o pipefail; mkdir d; cd d; (exit 7)")
    assert printed(env, "echo $?; f; l; sh -c 'echo $Y'; false | true; echo $?") == "7\nf1\n.\n..\n2\n1"
    assert env.step(call("bash", command="cd")).observation == "root@build-7:/srv/app/d# cd\nroot@build-7:~# "


def test_errors_come_in_order_and_stay_out_of_pipes():
    missing = "cat: no: No such file or directory"
    assert printed(terminal(), "echo a; cat no; x=$(cat no | wc -c); echo $x") == f"a\n{missing}\n{missing}\n0"


def test_only_net_changes_reach_the_state():
    env = terminal()
    printed(env, "sed -i s/a/c/ notes.txt; echo x > t; rm t /var/log/debug.log; mkdir -p e/f g; echo y > g/h")
    assert env.state["files"] == {"/srv/app/notes.txt": "c\nb\n", "/srv/app/e/f/": "", "/srv/app/g/h": "y\n"}
    assert len(env.trace.turns[0].changes) == 4
    assert printed(env, "ls -d /var/log; rm -r e g; ls") == "/var/log\nnotes.txt"


@pytest.mark.parametrize("count", [3, 200])
def test_a_folder_that_is_moved_or_removed_stays_so(count):
    env = terminal(f'shell {{ cwd: "/a" }}\nhidden {{ files: {{f"b/c/{{n}}": "x" for n in 1..{count}}} }}')
    printed(env, "mv b d")
    assert printed(env, "ls; ls d/c | wc -l; rm d/c/*") == f"d\n{count}"
    assert printed(env, "find .; mkdir -p b/c; echo y > b/c/1") == ".\n./d\n./d/c"
    assert (printed(env, "cat b/c/*"), env.state["files"]) == ("y", {"/a/b/c/1": "y\n"})


def test_sizes_are_those_declared():
    env = terminal(BUILD.replace('host: "build-7"', "disk: 9000000004"))
    log = "/var/log/debug.log"
    assert printed(env, f"du -h {log}; stat -c %s {log}; wc -c {log}; find /var -size +8G").split() == [
        *("8.4G", log, "9000000000", "9000000000", log, log)
    ]
    assert printed(env, "df -h . | tail -1").split()[1:5] == ["8.4G", "8.4G", "0", "100%"]
    assert printed(env, "echo more >> notes.txt").endswith("No space left on device")
    assert (
        printed(env, f"truncate -s 1M {log}; echo more >> notes.txt; dd if=/dev/zero of=z bs=1M count=9 status=none")
        == ""
    )
    files = env.state["files"]
    assert (files[log], files["/srv/app/z"]) == ({"size": 1 << 20}, {"size": 9 << 20})


def test_permissions_follow_modes_and_owners():
    files = """{"/etc/key": {text: "k", mode: 600, owner: "root"}, "/vault/": {mode: 0o700, owner: "root"},
        "/vault/x": "x", "ro": {text: "r", mode: "444"}}"""
    env = terminal(f'shell {{ user: "ann" }}\nhidden {{ files: {files} }}')
    before = env.state["files"]
    for command in ("cat /etc/key", "rm /etc/key", "echo > ro", "cat /vault/x", "ls /vault", "touch /etc/new", "./ro"):
        assert printed(env, command).endswith("Permission denied"), command
    assert printed(env, "chmod 666 /etc/key").endswith("Operation not permitted")
    assert env.state["files"] == before
    assert printed(env, "echo new | sudo tee /etc/key; sudo chown ann:staff /etc/key; cat /etc/key") == "new\nnew"
    assert env.state["files"]["/etc/key"] == {"text": "new\n", "mode": "600", "owner": "ann:staff"}


def test_links_and_binary_files_last():
    env = terminal()
    printed(env, "ln -s /srv/app here; gzip notes.txt")
    assert env.state["files"]["/srv/app/here"] == {"link": "/srv/app"}
    assert printed(env, "zcat here/notes.txt.gz; echo z > here/z; cat z") == "a\nb\nz"


def test_what_an_event_changes_is_on_the_disk():
    env = terminal(BUILD + 'event rotate { calls: 1, do { files["/new/a"] = "b"; del files["/srv/app/notes.txt"] } }')
    assert printed(env, "ls") == "notes.txt"
    assert printed(env, "ls; cat /new/a") == "b"


def test_a_fork_is_independent():
    env = terminal()
    printed(env, "x=1; mkdir d; cd d")
    twin = env.fork()
    printed(twin, "x=2; touch f; cd /")
    assert (printed(env, "echo $x $PWD; ls"), printed(twin, "echo $x $PWD")) == ("1 /srv/app/d", "2 /")


def test_time_is_the_clock_and_luck_is_the_seed():
    line = """echo $RANDOM; uuidgen; mktemp; seq 9 | shuf; seq 9 | sort -R; head -c 9 /dev/urandom | base64; time true
        awk 'BEGIN {srand(); print rand(), systime()}'; jq -n now; tar czf a.tgz notes.txt; md5sum a.tgz; ls -l; env"""
    first, again, other = (printed(terminal(seed=seed), line) for seed in (1, 1, 2))
    assert first == again != other
    env = terminal()
    assert printed(env, "sleep 3d; /bin/date +%F; touch new; find . -type f -mtime -1") == "2026-03-05\n./new"


def test_nothing_of_the_host_or_the_library_shows(monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "1")
    env = terminal()
    assert printed(env, f"echo $HOST_ONLY; test -e {__file__} || echo no") == "\nno"
    assert PROGRAMS.keys() == image.OURS
    lines = [f"{name} {option}" for name in image.INTERPRETED - {"yes"} for option in ("--help", "--version")]
    for line in [*lines, "uname -a; set; env; history; cat /usr/bin/ls /etc/*", "sl", "python", "curl x", "csv"]:
        shown = printed(env, line).lower()
        assert not any(word in shown for word in ("bashkit", "sandbox", "virtual", "did you mean", "random=")), line


def test_the_swe_file_tools_share_the_disk():
    body = """shell { user: "dev" }
        hidden { files: {"run.sh": {text: "echo old\\n", mode: "755"}, "lock": {text: "x", mode: "444"}} }"""
    env = started(body, domain="swe")

    def shown(tool, **args):
        return env.step(call(tool, **args)).observation

    shown("edit", file_path="/workspace/run.sh", old_string="old", new_string="new")
    shown("write_file", file_path="src/a.py", content="pass\n")
    line = "./run.sh; cat src/a.py no; mkdir out; echo new > src/b.py; cd src"
    error = "cat: no: No such file or directory"
    assert shown("run_shell_command", command=line) == (
        f"Command: {line}\nDirectory: (root)\nOutput: new\npass\nError: {error}\nExit Code: 0"
    )
    assert shown("read_file", file_path="run.sh") == "echo new\n"
    assert shown("list_directory").split("\n")[1:] == ["[DIR] out", "[DIR] src", "lock", "run.sh"]
    assert shown("search_file_content", pattern="new").split("\n")[1:] == ["run.sh:1: echo new", "src/b.py:1: new"]
    assert shown("write_file", file_path="lock", content="") == "Error: Permission denied: lock"
    assert "\nDirectory: src\n" in shown("run_shell_command", command="true")
    assert env.state["files"]["run.sh"] == {"text": "echo new\n", "mode": "755"}


def test_file_reads_either_form():
    files = 'let F = {a: "é", b: {size: 9, mode: 755, owner: "ann"}}'
    assert value('[file(F, "a"), file(F, "b"), file(F, "c")]', files) == [
        {"text": "é", "size": 2, "mode": "644", "owner": None},
        {"text": "", "size": 9, "mode": "755", "owner": "ann"},
        None,
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('shell {}\nhidden { files: {a: {text: "", mod: "7"}} }', r'files\["a"\]`, a file has no field "mod"'),
        ('shell {}\nhidden { files: {a: {mode: "rwx"}} }', "`mode` needs octal digits"),
        ("shell {}\nhidden { files: {a: {size: -1}} }", "`size` needs a number of bytes"),
        ("shell {}\nhidden { files: [] }", "must be a record from path to file"),
        ('shell { cwd: "srv" }', "`cwd` needs a path from the root"),
        ('shell { date: "soon" }', "`date` needs a date"),
    ],
)
def test_an_authors_mistake_is_named(body, message):
    with pytest.raises(scenario.EvaluationError, match=message):
        printed(terminal(body), "ls")


def test_keystrokes_gather_into_commands():
    env = terminal(f"include std.keys\n{BUILD}")
    prompt = "root@build-7:/srv/app# "
    typed = ["rm notes", "C-c", "cat > f <<EOF\n", "hi\n", "EOF\n", "cat f", "Enter"]
    assert [env.step(call("send_keys", keystrokes=keys)).observation.replace(prompt, "$ ") for keys in typed] == [
        *("$ rm notes", "$ rm notes^C\n$ ", "$ cat > f <<EOF\n> ", "$ cat > f <<EOF\n> hi\n> "),
        *("$ cat > f <<EOF\n> hi\n> EOF\n$ ", "$ cat f", "$ cat f\nhi\n$ "),
    ]


def test_without_the_extra_it_compiles_and_running_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "bashkit", None)
    assert "No space left" in scenario.loads(f"scenario s {{ domain: terminal }}\n{BUILD}").compile(0).system_prompt
    with pytest.raises(scenario.ScenarioError, match=r"scenarist\[shell\]"):
        printed(terminal(), "ls")
