import json

import pytest

import scenario
from scenario_compiler.core import limits
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Date
from scenario_compiler.data import load, read, read_tree

CLEAN = "name,code,land,pay,since\nJosé,007,NO,1200.5,2041-03-09\nLi,120,NA,-3.25,2040-12-25\n"
ROWS = [
    {"name": "José", "code": "007", "land": "NO", "pay": 1200.5, "since": "2041-03-09"},
    {"name": "Li", "code": "120", "land": "NA", "pay": -3.25, "since": "2040-12-25"},
]


@pytest.fixture
def loaded(tmp_path):
    def loaded(content, suffix="csv"):
        path = tmp_path / f"data.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path)

    return loaded


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Staff,,,,\nExported:,2041-01-01,,,\n\n" + CLEAN,
        "Staff, by name\n\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        ",name,code,land,pay,since\n0,José,007,NO,1200.5,2041-03-09\n1,Li,120,NA,-3.25,2040-12-25\n",
        "Staff\nname;code;land;pay;since\nJosé;007;NO;1.200,50;09.03.2041\nLi;120;NA;-3,25;25.12.2040\n",
        'name,code,land,pay,since\n"José" ,007,NO,"$1,200.50",3/9/2041\nLi,120,NA,($3.25),12/25/2040\n',
        'name,code,land,pay,since\nJosé,007,NO,１２００．５,9-Mar-2041\nLi,120,NA,3.25-,"December 25, 2040"\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(loaded, content):
    rows = loaded(content)
    assert rows == ROWS
    assert isinstance(rows[0]["since"], Date)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "", "n/a"], [1, None, None]),
        (["1", "2.5"], [1.0, 2.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["TRUE", "false"], [True, False]),
        (["yes", "NO", ""], ["yes", "NO", None]),
        (["10", "11", "12", "13", "12A"], ["10", "11", "12", "13", "12A"]),
        (["+4712345678", "12E3"], ["+4712345678", "12E3"]),
        (["192.168.100.200", "192.168.100.201"], ["192.168.100.200", "192.168.100.201"]),
        ([*["10.100.100.100"] * 4, "::1"], [*["10.100.100.100"] * 4, "::1"]),
        (["1.200.100.200", "5.300.000"], [1_200_100_200, 5_300_000]),
        (["#REF!", "a note"], ["#REF!", "a note"]),
        (["$1", "€2"], ["$1", "€2"]),
        (["x" * 200_000], ["x" * 200_000]),
    ],
)
def test_a_column_has_one_type(loaded, cells, values):
    found = [row["x"] for row in loaded("name,x\n" + "".join(f"a,{cell}\n" for cell in cells))]
    assert list(map(repr, found)) == list(map(repr, values))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("version", ["1.9", "1.10"]),
        ("appVersion", ["1.5", "2"]),
        ("Firmware", ["1.100.200", "2.300.400"]),
        ("release", ["10.11.12", "10.12.13"]),
        ("version", ["2041.1.15", "2041.2.3"]),
        ("Phone Number", ["555 123 456", "555 123 457"]),
        ("tel", [*["5551234567"] * 4, "(555) 123-4567"]),
        ("country_code", ["+1", "+47"]),
        ("customer_id", ["123.456.789", "223.456.789"]),
        ("Order No.", ["1e+5", "2e+5"]),
    ],
)
def test_names_of_things_keep_their_spelling(loaded, name, cells):
    assert [row[name] for row in loaded(f"a,{name}\n" + "".join(f"a,{cell}\n" for cell in cells))] == cells


def test_plain_ids_are_numbers_and_addresses_settle_nothing(loaded):
    rows = loaded("id,version,paid,host\n7,1.5,1.234,192.168.100.200")
    assert rows == [{"id": 7, "version": 1.5, "paid": 1.234, "host": "192.168.100.200"}]


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#NAME?", "#WERT!", "#¡DIV/0!", "Err:502", "########"])
@pytest.mark.parametrize("others", [[], ["1.5"], ["2041-03-09", ""], ["TRUE"], ["1"] * 20])
def test_a_spreadsheets_errors_never_make_a_column_text(loaded, error, others):
    with pytest.raises(Fault, match=r"row 2, column 'x': .* a spreadsheet's error"):
        loaded("name,x\n" + "".join(f"a,{cell}\n" for cell in [error] * 3 + others))


def test_json_lines_may_be_named_json(loaded):
    assert loaded('{"a": 1}\r\n\r\n{"a": 2}\r\n', "json") == [{"a": 1}, {"a": 2}]
    assert loaded('{"a":\n{"b": 2}}', "json") == {"a": {"b": 2}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[a, :b]", ["a", ":b"]),
        ('["\\ud83d\\ude00"]', ["😀"]),
        ("[::1, a:b]", ["::1", "a:b"]),
    ],
)
def test_yaml_has_the_syntax_of_1_2(loaded, text, value):
    assert loaded(text, "yaml") == value


def test_state_may_be_as_large_as_a_loaded_file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "VALUE_ITEMS", 1_000)
    (tmp_path / "d.json").write_text(json.dumps([{"id": n} for n in range(1_000)]))
    source = 'scenario s { domain: mcp }\nhidden { d: load("d.json") }\ntool t() { d[5].id = 1; return d[5] }'
    (tmp_path / "s.scn").write_text(source)
    env = scenario.load(tmp_path / "s.scn").env()
    env.reset(seed=0)
    assert env.step({"name": "t"}).observation == '{"id": 1}'


def test_other_columns_settle_what_one_cannot(loaded):
    rows = loaded("a;b;c;d\n1.234;1,5;01/02/2041;13/02/2041")
    assert rows == [{"a": 1234, "b": 1.5, "c": "2041-02-01", "d": "2041-02-13"}]


def test_small_tables(loaded):
    assert loaded("name\nAda\nBo;Ek\n") == [{"name": "Ada"}, {"name": "Bo;Ek"}]
    assert loaded("name,age\n") == []
    assert loaded("land,2040\nNO,5\n") == [{"land": "NO", "2040": 5}]
    assert loaded('a\tb\n"Big" one\t2\n', "tsv") == [{"a": '"Big" one', "b": 2}]


def test_json_dates_are_dates(loaded):
    value = loaded('\ufeff{"on": ["2041-03-09", "2041-02-30"]}', "json")
    assert list(map(type, value["on"])) == [Date, str]


def test_json_lines_end_only_at_a_newline(loaded):
    assert loaded('{"a": "x\u2028y"}\r\n\r\n2', "jsonl") == [{"a": "x\u2028y"}, 2]


def test_yaml_is_read_without_its_traps(loaded):
    value = loaded("a: &a {on: NO, 1: 007, t: 12:30, d: 2041-03-09, l: [1.5, ~]}\nb: {<<: *a, on: '1'}\n---\n", "yaml")
    assert value["a"] == {"on": "NO", "1": "007", "t": "12:30", "d": "2041-03-09", "l": [1.5, None]}
    assert value["b"] == value["a"] | {"on": "1"}
    assert isinstance(value["b"]["d"], Date) and value["b"]["l"] is not value["a"]["l"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))
REFUSED = [
    ("csv", "", "it is empty"),
    ("csv", "a;b\nx;1.234", r"row 2, column 'b': '1.234' could be 1.234 or 1234"),
    ("csv", "a,b\n\nx,01/02/2041", "row 3, column 'b': .* could be 2041-02-01 or 2041-01-02"),
    ("csv", "a;b\nx;1,5\ny;2.5", "row 3, .* written another way than '1,5'"),
    ("csv", "a,b\nx,2041-02-03\ny,2041-02-30", "row 3, .* not a day of the calendar"),
    ("csv", "a,b\nx,1/2/41", "row 2, .* year of two digits"),
    ("csv", "a,b\nx,1\nx,2\nx,#DIV/0!\nx,3", "row 4, .* is not a number"),
    ("csv", "a,b\n,kg\nx,1\nx,2\nx,3", "row 2, .*'kg' is not a number"),
    ("csv", "a,b\nx,1.5e999", "row 2, .* too large"),
    ("csv", "a,b\nx,1\ny,2\nTotal,3", "row 4: .* totals"),
    ("csv", "a,b\nx,1,5\ny,2,5", r"row 2: it has 3 cells, but the header \(row 1\) names 2"),
    ("csv", "a,b,c\nx,1,2\ny,2", "row 3: it has 2 cells"),
    ("csv", 'a,b\nx,"y\nz,w\n', "row 2: a quote is not closed"),
    ("csv", "a,a\n1,2", "row 1: two columns are named 'a'"),
    ("csv", "a,,c\n1,2,3", "row 1: column 2 has values but no name"),
    ("csv", "Ada,36\nBo,41", "row 1: '36' looks like a value"),
    ("csv", "名字\n李伟".encode("gbk"), "line 1: the file is neither"),
    ("csv", "a\né\n".encode() + "é".encode("cp1252"), "neither all UTF-8"),
    ("csv", b"PK\3\4\0\0", "NUL byte"),
    ("json", '{"a": 1,\n"b": NaN}', "line 2: NaN is not a finite"),
    ("json", '{"a": 1,\n"a": 2}', "line 2: a record has the key 'a' twice"),
    ("json", "[1,\n2 3]", "line 2, column 3: it is not JSON"),
    ("json", "[" * 50_000, "nesting limit"),
    ("jsonl", "1\n\n{", "line 3, column 2"),
    ("yaml", "a: 1\nb: .nan", "line 2: nan is not a finite"),
    ("yaml", "a: 1\na: 2", "line 2: .* twice"),
    ("yaml", "a: !!python/name:len", "not plain data"),
    ("yaml", "a: &a [*a]", "names no anchor"),
    ("yaml", "a: 1\n---\nb: 2", "line 3: a second document"),
    ("yaml", "a: [1\nb: 2", "line 2: it is not YAML"),
    ("yaml", "- " * 5_000 + "x", "nesting limit"),
    ("yaml", CHAIN, "nesting limit"),
    ("yaml", BOMB, "aliases written out"),
    ("xlsx", "", "known format"),
]


@pytest.mark.parametrize(("suffix", "content", "message"), REFUSED, ids=[row[2] for row in REFUSED])
def test_a_refusal_names_the_file_the_place_and_the_cause(loaded, suffix, content, message):
    with pytest.raises(Fault, match=rf"data\.{suffix}.*{message}"):
        loaded(content, suffix)


@pytest.mark.parametrize(("suffix", "piece"), [("csv", "1,"), ("json", "[],"), ("jsonl", "1\n")])
def test_too_many_items_are_refused(loaded, suffix, piece):
    with pytest.raises(Fault, match="16,000,000 items"):
        loaded(piece * 16_000_001, suffix)


def test_a_table_too_tall_or_wide_is_refused(loaded, monkeypatch):
    monkeypatch.setattr(limits, "ENTITIES", 3)
    assert len(loaded("a\n" + "x\n" * 3)) == 3
    with pytest.raises(Fault, match=r"row 5: .* 3 rows"):
        loaded("a\n" + "x\n" * 4)
    with pytest.raises(Fault, match="20,000 columns"):
        loaded("a," * 20_001)


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(Fault, match="does not exist"):
        read(tmp_path / "big.txt")
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate(limits.DATA_FILE_BYTES + 1)
    with pytest.raises(Fault, match="64 MiB"):
        read(tmp_path / "big.txt")
    with pytest.raises(Fault, match="is a folder"):
        read(tmp_path)


def test_a_tree_has_its_text_files_in_order(tmp_path):
    files = {"b.txt": b"b\r\n", "a/x.py": b"", ".env": b"k", ".git/HEAD": b"h", "logo.png": b"\x89PNG\0\0\0\r"}
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    assert list(read_tree(tmp_path).items()) == [(".env", "k"), ("a/x.py", ""), ("b.txt", "b\n")]
    (tmp_path / "a/out").symlink_to(tmp_path / "b.txt")
    with pytest.raises(Fault, match="out is a link"):
        read_tree(tmp_path / "a")
    with pytest.raises(Fault, match="does not exist"):
        read_tree(tmp_path / "none")


@pytest.mark.parametrize(
    "text",
    ["", "£5\n", "BMI,age\n", "MZ é\n", "\x1b[31mred\x1b[0m\n", "# coding: latin-1\né\n", "a,b\n" * 100_000 + "é"],
    ids=lambda text: ascii(text[:12]),
)
def test_utf8_is_never_taken_for_anything_else(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_tree(tmp_path) == {"a.txt": text}


def test_windows_1252_may_show_late(tmp_path):
    text = "a,b\n" * 100_000 + "José,5 €\n"
    (tmp_path / "a.txt").write_bytes(text.encode("cp1252"))
    assert read(tmp_path / "a.txt") == text
