"""Runs commands of the kind that agents write, here and in real bash, and compares output, status and files."""

import getpass
import grp
import json
import os
import re
import shutil
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import scenario
from scenario_compiler.data.entries import entry_of
from tests.support.scripted import call, source

COMMANDS = [
    text.removesuffix("\n") for text in re.split(r"(?m)^\$ ", Path(__file__).with_name("commands.txt").read_text())
][1:]
DOC = Path(__file__).parents[3] / "docs" / "shell.md"
FILES = {
    "README.md": "# Demo\n\nA small demo of a small app.\nTODO: write more\n",
    "config.ini": "# settings\n[server]\nhost = localhost\nport = 8080\ndebug = true\n",
    ".env": "TOKEN=abc\n",
    "run.sh": '#!/usr/bin/env bash\necho "running with $# arguments: $*"\n',
    "src/main.py": "import os\n\ndef main():\n    # TODO: handle errors\n    return os.getcwd()\n\nmain()\n",
    "src/app.py": "import json\n\ndef load(text):\n    return json.loads(text)\n",
    "src/util/text.py": "def shout(text):\n    return text.upper()  # TODO\n",
    "logs/app.log": "2024-05-01 INFO start\n2024-05-01 WARN slow 950ms\n2024-05-02 ERROR timeout 3000ms\n"
    "2024-05-02 INFO retry\n2024-05-03 ERROR refused\n",
    "logs/access.log": "10.0.0.1 GET /a 200\n10.0.0.2 GET /b 404\n10.0.0.1 POST /a 200\n",
    "data/users.csv": "id,name,age\n1,ann,34\n2,bob,27\n3,cy,41\n",
    "data/numbers.txt": "10\n2\n33\n2\n5\n",
    "data/empty.txt": "",
}
WRITTEN = int(time.time()) - 7200


def in_bash(command, folder):
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o755 if path.is_dir() or path.name == "run.sh" else 0o644)
        os.utime(path, (WRITTEN, WRITTEN))
    env = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC"}
    options = {"cwd": folder, "env": env, "stdin": subprocess.DEVNULL, "umask": 0o022, "timeout": 20}
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=False, **options)
    files = {}
    for path in folder.rglob("*"):
        name, mode = str(path.relative_to(folder)), path.lstat().st_mode & 0o7777
        if path.is_symlink() or path.is_file():
            files[name] = os.readlink(path).encode() if path.is_symlink() else path.read_bytes(), mode
        elif not any(path.iterdir()):
            files[f"{name}/"] = None
    return done.stdout.removesuffix("\n"), done.stderr.removesuffix("\n"), done.returncode, files


def simulated(folder):
    written = datetime.fromtimestamp(WRITTEN, UTC).isoformat()
    about = {"modified": written, "owner": f"{getpass.getuser()}:{grp.getgrgid(os.getgid()).gr_name}"}
    files = {
        name: {"text": text, "mode": "755" if name == "run.sh" else "644", **about} for name, text in FILES.items()
    }
    files |= dict.fromkeys(["src/", "src/util/", "logs/", "data/"], about)
    shell = {"cwd": str(folder), "user": getpass.getuser(), "date": datetime.now(UTC).isoformat()}
    body = f'shell {json.dumps(shell)}\nhidden {{ files: {json.dumps(files)} }}\ntask {{ prompt: "" }}'
    return scenario.loads(source(body, "swe")).env()


def here(command, env):
    env.reset(0)
    shown = env.step(call("run_shell_command", command=command)).observation
    fields = re.search(r"\nDirectory: .*?\nOutput: (.*)\nError: (.*)\nExit Code: (\d+)$", shown, re.DOTALL)
    stdout, stderr = (text.replace("(none)", "") for text in fields.groups()[:2])
    stored, files = env.state["files"], {}
    for name, value in stored.items():
        if not name.endswith("/"):
            entry = entry_of(name, value, "")
            files[name] = entry.data, entry.mode
        elif not any(other != name and other.startswith(name) for other in stored):
            files[name] = None
    return stdout, stderr, int(fields[3]), files


def test_it_agrees_with_bash_and_the_docs_list_each_difference(tmp_path):
    folder = tmp_path / "project"
    env = simulated(folder)
    differing = {}
    for command in COMMANDS:
        ours, theirs = here(command, env), in_bash(command, folder)
        if ours != theirs:
            files = {name for name, _ in ours[3].items() ^ theirs[3].items()}
            differing[command] = ours[:3], theirs[:3], files
    report = "\n".join(
        f"$ {c}\n  here: {ours}\n  bash: {theirs}\n  files: {f}" for c, (ours, theirs, f) in differing.items()
    )
    print(f"{len(COMMANDS) - len(differing)} of {len(COMMANDS)} agree\n{report}")
    assert len(COMMANDS) >= 200
    assert len(differing) <= 0.03 * len(COMMANDS)
    listed = DOC.read_text().replace("\\|", "|")
    assert [command for command in differing if f"`{command}`" not in listed] == []
