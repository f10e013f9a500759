import pytest

from scenario import ScenarioError
from scenario.adapters.trace_log import TraceLog


def test_another_kind_of_file_is_refused_even_if_it_begins_with_a_blank_line(tmp_path):
    (tmp_path / "notes").write_text("\n\nMy notes.\n")
    with pytest.raises(ScenarioError, match="notes:3"):
        TraceLog(tmp_path / "notes")
