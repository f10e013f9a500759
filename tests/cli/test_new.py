import errno

import pytest

import scenario
from scenario.cli import main
from scenario.core import outputs

DOMAINS = ["mcp", "search", "terminal", "swe", "web", "os", "android"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(arguments))
    return stopped.value.code


@pytest.mark.parametrize("domain", DOMAINS)
def test_what_it_writes_passes_check_and_test(domain, capsys):
    assert run("new", "mine", "--domain", domain) == 0
    assert capsys.readouterr() == ("", "Wrote mine.scn. Next: scenario test mine.scn\n")
    scn = scenario.load("mine.scn")
    assert (scn.name, scn.domain) == ("mine", domain)
    assert run("check", "mine.scn") == 0
    assert "0 errors, 0 warnings" in capsys.readouterr().err
    assert run("test", "mine.scn", "--strict", "--seeds", "0..9") == 0


@pytest.mark.parametrize(
    ("given", "file", "name"),
    [
        ("shop.scn", "shop.scn", "shop"),
        ("a/b/shop", "a/b/shop.scn", "shop"),
        *[(word, f"{word}.scn", word) for word in ["my-shop", "my shop", "v1.2", "2fa", "商店", "test", "if", "true"]],
    ],
)
def test_names_as_people_give_them(given, file, name):
    assert run("new", given) == 0
    assert scenario.load(file).name == name


def test_it_never_replaces_a_file(tmp_path, capsys):
    (tmp_path / "mine.scn").write_text("precious")
    assert run("new", "mine") == 1
    assert "mine.scn already exists" in capsys.readouterr().err
    assert (tmp_path / "mine.scn").read_text() == "precious"


def test_it_never_writes_through_a_dangling_link(tmp_path):
    (tmp_path / "mine.scn").symlink_to("elsewhere")
    assert run("new", "mine") == 1
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mine", "--domain", "andriod"], "did you mean `android`?"),
        (["mine", "--domain", "../std/http"], "the domains are android, mcp, os"),
        ([""], "a name is made of"),
        ([".."], "a name is made of"),
        (['a"b'], "a name is made of"),
    ],
)
def test_a_wrong_call_writes_nothing(arguments, message, tmp_path, capsys):
    assert run("new", *arguments) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_file_where_the_folder_should_be(tmp_path, capsys):
    (tmp_path / "a").touch()
    assert run("new", "a/mine") == 1
    assert "Cannot write a/mine.scn: Not a directory" in capsys.readouterr().err


def test_a_full_disk_leaves_no_half_file(tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def opened(*arguments, **options):
        file = open(*arguments, **options)  # noqa: SIM115
        file.write = full
        return file

    monkeypatch.setattr(outputs, "open", opened, raising=False)
    assert run("new", "mine") == 1
    assert "No space left" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
