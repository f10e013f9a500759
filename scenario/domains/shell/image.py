"""The bare system under a scenario's files: its folders, and which programs it has."""

from __future__ import annotations

import shlex
from functools import lru_cache

from scenario.domains.shell.disk import Disk
from scenario.domains.shell.tree import Image, Tree, parent_of
from scenario.runtime.turn import Turn
from scenario_compiler.data.entries import Entry
from scenario_compiler.program.shell import home_of

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


INTERPRETED = _words("""
    [ arch awk b2sum base32 base64 basename basenc bash bc bunzip2 bzcat bzip2 cat cksum clear cmp column comm cut dd
    diff dirname echo egrep env envsubst expand expr factor false fgrep file find flock fmt fold gawk getconf grep
    gunzip gzip head hexdump hostname iconv install join jq kill less link ln locale mawk md5sum more nice nl
    nohup nproc numfmt od paste patch pr printenv printf pwd readlink realpath rev rg rmdir sed seq sh sha1sum
    sha224sum sha256sum sha384sum sha512sum shasum sort split strings sum sync tac tail tar tee test timeout tr tree
    true tsort tty unexpand uniq unlink unzip wc xargs xxd yes zip
""")
"""The programs that the interpreter runs."""

OURS = _words("""
    chgrp chmod chown cp date df du fallocate groups id logname ls mkdir mktemp mv rm shuf sleep stat sudo touch
    truncate uname uuidgen which whoami
""")
"""Those in `programs/`."""

WITHHELD = _words("""
    assert busybox csv curl dotenv free glob help hostid http json log make man mkfifo nano openssl parallel pgrep pkill
    ps retry semver template tomlq uptime users verify vi watch wget who yq
""")
"""The interpreter has these too, but they are its own inventions, or they need a real machine behind them."""

USUAL = _words("""
    apt apt-get curl dpkg free g++ gcc git make man nano node npm openssl perl pgrep pip pip3 pkill ps python python3
    ssh systemctl top uptime vi wget
""")
"""What seems to be installed when there is a model to play it."""

DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")

_FOLDERS = "/ /boot /dev /etc /home /mnt /opt /proc /run /srv /sys /usr /usr/bin /usr/lib /usr/local /usr/local/bin"
_MORE_FOLDERS = "/usr/local/sbin /usr/sbin /usr/share /var /var/cache /var/lib /var/log"
_RELEASE = 'PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"\nNAME="Debian GNU/Linux"\nVERSION_ID="12"\nID=debian\n'


def launcher(name: str) -> Entry:
    """A program's file. It calls the program by name, so a path reaches the same one that the name does."""
    return Entry("file", 0o755, "root", f'#!/bin/sh\n{shlex.quote(name)} "$@"\n'.encode())


def id_of(user: str) -> int:
    return 0 if user == "root" else 1000


@lru_cache(maxsize=256)
def image_of(user: str, host: str, cwd: str, programs: frozenset[str]) -> Image:
    entries = {}
    for path in (cwd, home_of(user)):
        while path != "/":
            entries[path], path = Entry("folder", 0o755, user), parent_of(path)
    entries |= dict.fromkeys(_words(f"{_FOLDERS} {_MORE_FOLDERS}") - {cwd}, Entry("folder", 0o755, "root"))
    entries |= dict.fromkeys(["/tmp", "/var/tmp"], Entry("folder", 0o1777, "root"))
    entries["/root"] = Entry("folder", 0o700, "root")
    entries |= dict.fromkeys(DEVICES, Entry("file", 0o666, "root"))
    entries |= {f"/{name}": Entry("link", 0o777, "root", f"usr/{name}".encode()) for name in ("bin", "sbin", "lib")}
    users = dict.fromkeys(["root", user])
    texts = {
        "/etc/hostname": f"{host}\n",
        "/etc/hosts": f"127.0.0.1\tlocalhost\n127.0.1.1\t{host}\n",
        "/etc/os-release": _RELEASE,
        "/etc/passwd": "".join(f"{u}:x:{id_of(u)}:{id_of(u)}:{u}:{home_of(u)}:/bin/bash\n" for u in users),
        "/etc/group": "".join(f"{u}:x:{id_of(u)}:\n" for u in users),
    }
    entries |= {path: Entry("file", 0o644, "root", text.encode()) for path, text in texts.items()}
    entries |= {f"/usr/bin/{name}": launcher(name) for name in programs | INTERPRETED}
    entries["/usr/bin/zcat"] = Entry("file", 0o755, "root", b'#!/bin/sh\ngzip -cd "$@"\n')
    return Image(entries)


def disk_of(turn: Turn) -> Disk:
    instance = turn.episode.instance
    settings = instance.shell
    assert settings
    usual = USUAL if turn.episode.settings.has_model else frozenset()
    programs = usual.union(OURS, instance.program.analysis.programs)
    return Disk(Tree(turn, settings, image_of(settings.user, settings.host, settings.cwd, programs)))
