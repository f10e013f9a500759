"""The programs of `std.programs`, run as an agent would run them."""

import pytest

import scenario
from scenario.testing.suite import run_checks
from tests.support.scripted import call, source, started


def shell(body, user="root"):
    env = started(f'shell {{ user: "{user}" }}\n{body}', domain="terminal")

    def run(line):
        *output, status, _ = env.step(call("bash", command=f"{line}; echo $?")).observation.split("\n")[1:]
        return int(status), "\n".join(output)

    return env, run


def test_apt_installs_what_a_package_needs_and_removes_what_needs_it():
    env, run = shell("include std.programs.apt\nlet apt_stale = true")
    assert run("apt-get install -y jq")[1].count("E: Unable to locate package jq") == 1
    assert run("apt-get update >/dev/null && apt install jq")[0] == 1 and "jq" not in env.state["packages"]
    assert "Setting up libjq1 (1.6-2.1) ..." in run("yes | apt install jq")[1]
    assert "jq is already the newest version" in run("apt-get install jq")[1]
    assert run("dpkg -l | grep -c jq") == (0, "2")
    assert run("apt-get remove -y libjq1 libcurl4")[0] == 0 and env.state["packages"] == ["git"]


def test_apt_and_systemctl_need_root():
    env, run = shell("include std.programs.apt\ninclude std.programs.systemd", user="dev")
    assert (run("apt-get install -y htop")[0], run("systemctl stop nginx")[0]) == (100, 1)
    assert run("sudo apt-get install -y htop >/dev/null && sudo systemctl stop nginx") == (0, "")
    assert "htop" in env.state["packages"] and env.state["units"]["nginx"]["state"] == "inactive"


def test_a_service_starts_only_with_a_valid_configuration():
    env, run = shell("""include std.programs.systemd
        hidden { files: {"/etc/api.conf": "prot = 80\\n"} }
        let systemd_units = {api: {about: "API", config: "/etc/api.conf", valid: "port = ", error: "bad key prot"}}""")
    assert "Job for api.service failed" in run("systemctl start api")[1]
    assert run("systemctl is-active api.service") == (3, "failed")
    assert "bad key prot" in run("journalctl -xeu api")[1]
    assert run("sed -i s/prot/port/ /etc/api.conf && systemctl enable --now api")[0] == 0
    assert "Active: active (running)" in run("service api status")[1] and env.state["units"]["api"]["enabled"]
    assert run("systemctl restart nope") == (5, "Failed to restart nope.service: Unit nope.service not found.")


def test_pytests_result_follows_the_files():
    _, run = shell("""include std.programs.pytest
        hidden { files: {"calc.py": "a - b", "tests/test_calc.py": "def test_add(): ...\\ndef test_a(): ..."} }
        let pytest_tests = [
          {file: "tests/test_calc.py", name: "test_add", path: "calc.py", pattern: r"a \\+ b", error: "assert -1 == 3"},
          {file: "tests/test_calc.py", name: "test_a", path: "calc.py", pattern: "a", error: "NameError"},
        ]""")
    status, said = run("pytest")
    assert (
        status == 1 and "FAILED tests/test_calc.py::test_add - assert -1 == 3" in said and "1 failed, 1 passed" in said
    )
    assert [run(f"pytest {words}")[0] for words in ("tests/test_calc.py::test_a", "-k nothing", "nowhere")] == [0, 5, 4]
    assert run("sed -i s/-/+/ calc.py; pytest -q tests/") == (0, "..\n2 passed in 0.04s")


DIVERGED = 'include std.programs.git\nlet git_local = ["a", "mine"]\nlet git_remote = ["a", "theirs"]'


@pytest.mark.parametrize(
    ("line", "status", "said", "remote"),
    [
        ("git push", 1, "(fetch first)", ["a", "theirs"]),
        ("git fetch; git push", 1, "(non-fast-forward)", ["a", "theirs"]),
        ("git fetch; git status", 0, "have diverged", ["a", "theirs"]),
        ("git fetch; git log --oneline HEAD..origin/main", 0, " theirs", ["a", "theirs"]),
        ("git pull", 128, "divergent branches", ["a", "theirs"]),
        ("git pull --rebase && git push origin main", 0, "main -> main", ["a", "theirs", "mine"]),
        ("git fetch && git rebase origin/main && git push", 0, "Successfully rebased", ["a", "theirs", "mine"]),
        ("git push --force-with-lease", 1, "(stale info)", ["a", "theirs"]),
        ("git push -f", 0, "(forced update)", ["a", "mine"]),
        ("git cherry-pick abc", 128, "not permitted", ["a", "theirs"]),
    ],
)
def test_git(line, status, said, remote):
    env, run = shell(DIVERGED)
    found = run(line)
    assert (found[0], said in found[1], env.state["remote_commits"]) == (status, True, remote), found


def test_a_merge_keeps_both_sides():
    env, run = shell(DIVERGED)
    assert run("git pull --no-rebase && git push")[0] == 0
    assert env.state["remote_commits"][:3] == ["a", "theirs", "mine"] and "Merge" in env.state["remote_commits"][3]


@pytest.mark.parametrize(("score", "status"), [("green", "warning"), ("green and ran", "passed")])
def test_a_reward_that_rests_only_on_tracked_state_is_named(score, status):
    scn = scenario.loads(source(f"hidden {{ green: false, ran: false }}\ntrack green\nreward ok {{ score: {score} }}"))
    (result,) = run_checks(scn, range(1), only=["tracked"])
    assert (result.status, "`ok`" in result.message) == (status, status == "warning")
