"""The swe domain's file tools."""

import json

import pytest

from tests.support.scripted import Scripted, call, started, tagged

FILES = {"README.md": "aaa\n", "src/app.py": "x = 1\r\ny = 2\r\n", "src/lib/火.py": "", "src/data.json": '{"x":1}'}
REPO = f"hidden {{ files: {json.dumps(FILES, ensure_ascii=False)} }}"
SHELL = tagged("Command: ls\nDirectory: (root)\nOutput: (none)\nError: (none)\nExit Code: 0")


def repo(more="", model=None):
    return started(f"{REPO}\n{more}", model, domain="swe")


@pytest.mark.parametrize("path", [*FILES, "./src/app.py", "/src/app.py", "src/lib/../app.py"])
def test_a_file_is_read_exactly(path):
    step = repo().step(call("read_file", file_path=path))
    assert (step.observation, step.failed, step.source) == (FILES.get(path, FILES["src/app.py"]), False, "declared")


def test_writes_and_edits_change_only_their_file():
    env = repo()
    env.step(call("write_file", file_path="./new/a.txt", content="100"))
    env.step(call("write_file", file_path="/README.md", content=""))
    env.step(call("edit", file_path="src/app.py", old_string="= 2", new_string=r"= \1"))
    assert env.state["files"] == {**FILES, "new/a.txt": "100", "README.md": "", "src/app.py": "x = 1\r\ny = \\1\r\n"}


@pytest.mark.parametrize(
    ("action", "said"),
    [
        (call("read_file", file_path="nope"), "not found"),
        (call("read_file", file_path="src"), "is a directory"),
        (call("read_file", file_path="../README.md"), "not found"),
        (call("write_file", file_path="src", content=""), "is a directory"),
        (call("write_file", file_path="", content=""), "is a directory"),
        (call("write_file", file_path="../x", content=""), "outside"),
        (call("write_file", file_path="README.md/x", content=""), "is a file"),
        (call("edit", file_path="README.md", old_string="aa", new_string=""), "more than once"),
        (call("edit", file_path="README.md", old_string="b", new_string=""), "not found"),
        (call("edit", file_path="README.md", old_string="", new_string="x"), "not found"),
        (call("list_directory", path="README.md"), "is a file"),
        (call("list_directory", path="sr"), "not found"),
        (call("search_file_content", pattern="("), "not valid"),
        (call("glob", pattern="[z-a]"), "not a valid"),
    ],
)
def test_a_wrong_call_fails_and_changes_nothing(action, said):
    env = repo()
    step = env.step(action)
    assert step.failed and said in step.observation and env.state["files"] == FILES


@pytest.mark.parametrize(
    ("action", "lines"),
    [
        (call("list_directory"), ["[DIR] src", "README.md"]),
        (call("list_directory", path="src/"), ["[DIR] lib", "app.py", "data.json"]),
        (call("glob", pattern="*.py"), []),
        (call("glob", pattern="**/*.py"), ["src/app.py", "src/lib/火.py"]),
        (call("glob", pattern="./src/*.{py,json}"), ["src/app.py", "src/data.json"]),
        (call("glob", pattern="src/[!a]??a.*"), ["src/data.json"]),
        (call("search_file_content", pattern=r"^y = \d$"), ["src/app.py:2: y = 2"]),
        (call("search_file_content", pattern="^$"), []),
    ],
)
def test_listing_and_finding(action, lines):
    assert repo().step(action).observation.split("\n")[1:] == lines


def test_the_model_that_plays_the_shell_sees_the_files_as_they_now_are():
    model = Scripted(SHELL)
    env = repo('event e { calls: 1, do { del files["README.md"] } }', model)
    env.step(call("edit", file_path="src/app.py", old_string="x = 1", new_string="x = 5"))
    env.step(call("run_shell_command", command="ls"))
    last = model.requests[0].messages[-1]["content"]
    assert '`files["src/app.py"]` is this text:\n```\nx = 5\r\ny = 2' in last
    assert '`files["README.md"]` no longer exists' in last


def test_a_tool_that_replaces_one_can_guard_it_and_defer_to_it():
    env = repo("""tool write_file(file_path: str, content: str) {
        return fail("read-only") if file_path == "README.md" else default() }""")
    assert [env.step(call("write_file", file_path=path, content="x")).failed for path in ("README.md", "b")] == [1, 0]
    assert env.state["files"] == {**FILES, "b": "x"}
