import scenario

SOURCE = """
scenario repository { domain: swe }
param padding = 0
hidden { files: {"/src/a.py": "a", "./docs/b.md": "b", "old/c": "c", **{f"/pad/{n}": "" for n in range(padding)}} }
tool remove(path: str) { del files[path]; return "removed" }
task { prompt: "x", max_turns: 999 }
"""
PATHS = ["src/a.py", "docs/b.md", "docs", "src/a.py/x", "new/d", "new", "new/d/e", "old/c/f", "old", "/src/../g"]


def observations(padding):
    env = scenario.loads(SOURCE, {"padding": padding}).env()
    env.reset(0)
    calls = [("remove", {"path": "old/c"}), ("list_directory", {"path": "old"})]
    for path in PATHS:
        calls += [("write_file", {"file_path": path, "content": path}), ("read_file", {"file_path": f"./{path}"})]
        calls += [("list_directory", {"path": path})]
    shown = [env.step({"name": name, "arguments": arguments}).observation for name, arguments in calls]
    return shown, [path for path in env.state["files"] if not path.startswith("/pad/")]


def test_a_large_repository_answers_from_its_index_as_a_small_one_does():
    shown, files = observations(200)
    assert (shown, files) == observations(0)
    assert files == ["/src/a.py", "./docs/b.md", "/new/d", "/old/c/f", "/g"]
