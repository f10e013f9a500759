import pytest

from tests.lsp.editor import Editor


@pytest.fixture(scope="session")
def editor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("an éditor's folder")
    (folder / "money.scn").write_text(
        '# In dollars.\nfn fee(amount, rate = 2) = amount * rate\ntype Coin = "a" | "b"\n'
    )
    (folder / "more.scn").write_text('tool ping(host: str) { return "pong" }\n')
    (folder / "tools.json").write_text(
        '[{"name": "git-log", "description": "Lists commits.",'
        ' "inputSchema": {"type": "object", "properties": {"count": {"type": "integer"}}}}]'
    )
    editor = Editor(folder)
    yield editor
    editor.stop()
