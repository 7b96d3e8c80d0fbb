"""Statistical packages, workbooks, Parquet, and files joined on the id. make.R wrote the files beside it."""

import zipfile
from functools import cache
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
import rdata
from file_support import labels, read, read_text, refused, values, write_workbook
from support import entry_of, plan_of, terms_of

import prespec
from prespec.engine.data.files import statistical
from prespec.engine.data.files.r_strings import parse_r_file

SAVED = Path(__file__).parent / "fixtures" / "formats"


@cache
def people(extension):
    return read(SAVED / f"people.{extension}")


@pytest.mark.parametrize("extension", ["rds", "RData", "dta", "sas7bdat", "xpt"])
def test_one_table_in_the_formats_of_r_stata_and_sas(extension):
    table = read(SAVED / f"people.{extension}", ["ID", "dose", "smoker", "note", "seen", "woke"])
    assert labels(table, "ID") == list("12345")
    assert values(table, "dose") == [0, 1.5, 0, "empty", -2.25]
    assert values(table, "smoker", "binary") == [1, "empty", 0, 1, 0]
    assert values(table, "note", "categorical", levels=["é", "None"]) == [1, "empty", 0, 1, 0]
    assert values(table, "seen", "date", missing={"9999-12-31": "never"}) == [1, "empty", -3653, 18690, "never"]
    assert values(table, "woke", "date")[0] == 1.5


@pytest.mark.parametrize(
    ("extension", "reasons"), [("dta", "refused .z"), ("rds", "refused .z"), ("sas7bdat", ".A .Z"), ("xpt", ".A .Z")]
)
def test_tagged_missing_values_keep_their_reasons(extension, reasons):
    table, (first, last) = people(extension), reasons.split()
    assert values(table, "score") == [1, 2, first, "empty", last]
    assert values(table, "score", missing={".z": "away"})[-1] == "away"
    assert table.unanswered("score").tolist() == [False, False, True, True, True]


def test_a_large_file_is_read_a_few_columns_at_a_time(monkeypatch):
    monkeypatch.setattr(statistical, "_CELLS_AT_ONCE", 10)
    table = read(SAVED / "people.dta")
    assert (values(table, "id"), values(table, "score")[2]) == ([1, 2, 3, 4, 5], "refused")


def test_spss_user_missing_codes_and_ranges(tmp_path):
    frame = pd.DataFrame({"y": [1, 2, 9, 97], "s": ["a", "b", "?", "a"]})
    ranges = {"y": [9, {"lo": 90, "hi": 99}], "s": ["?"]}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", missing_ranges=ranges, variable_value_labels={"y": {9: "Refused"}})
    table = read(tmp_path / "a.sav")
    assert values(table, "y") == [1, 2, "Refused", "97"]
    assert values(table, "y", "categorical", levels=["1", "2", "9"]) == [0, 1, "Refused", "97"]
    assert values(table, "y", missing={"97": "lost"}, not_applicable=["9"], otherwise="0") == [1, 2, None, "lost"]
    assert values(table, "s", "categorical", levels=["b", "a"]) == [1, 0, "?", 1]
    entry = entry_of(plan_of({"y": "continuous"}, "y ~ 1"), tmp_path / "a.sav")
    assert (terms_of(entry)["Intercept"]["estimate"], entry["rows_used"]) == (pytest.approx(1.5), 2)


def test_a_domain_on_a_transport_files_zeros_finds_them():
    plan = plan_of({"id": "continuous", "dose": "continuous"}, "id ~ 1", model={"domain": "dose == 0"})
    entry = entry_of(plan, SAVED / "people.xpt")
    assert (terms_of(entry)["Intercept"]["estimate"], entry["rows_used"]) == (pytest.approx(2), 2)


def test_labelled_values_match_by_code_and_factors_by_label():
    stata, r = people("dta"), people("rds")
    expected = [1, 0, "empty", 1, 0]
    assert values(stata, "town", "categorical", levels={"2": "Aarau", "1": "Zürich"}) == expected
    assert values(r, "town", "categorical", levels=["Aarau", "Zürich"]) == expected
    assert "levels: {1: Zürich" in refused(values, stata, "town", "categorical", levels=["Aarau", "Zürich"])


def test_the_rarer_columns_of_r():
    table = people("rds")
    assert values(table, "coded") == [1, 2, "unsure", "97", "empty"]
    assert labels(table, "long") == ["9007199254740993", "9007199254740992", None, "1", "1"]
    assert values(table, "scaled") == [-2, -1, 0, 1, 2]
    assert "a list or a matrix" in refused(values, table, "nested")


def test_one_of_several_data_frames_must_be_named():
    assert "earlier and people" in refused(read, SAVED / "people.RData", ["dose"])
    assert values(read(SAVED / "people.RData", ["dose"], sheet="earlier"), "dose") == [7, 8]


def test_a_workbook_with_notes_a_title_and_numbers_as_text(tmp_path):
    rows = [[None, "Wave 1"], [], [None, "ID ", 2019], [None, "007", 1.5], [None, " "], [None, 7, "2,5"], [None, 8]]
    table = read(write_workbook(tmp_path / "a.xlsx", {"Notes": [["id"]], "Blank": [], "Data": rows}), ["id", "2019"])
    assert (labels(table, "id"), values(table, "2019")) == (["007", "7", "8"], [1.5, 2.5, "empty"])
    assert table.place(1) == "row 6"
    assert "'Data'" in table.notes[0]


def test_an_opendocument_workbook(tmp_path):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    cells = ['office:value-type="string" office:string-value="x"', 'office:value-type="float" office:value="1.5"']
    rows = "".join(f"<table:table-row><table:table-cell {cell}/></table:table-row>" for cell in cells)
    body = f'<office:body><office:spreadsheet><table:table table:name="A">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml", f"<office:document-content {spaces}>{body}</office:body></office:document-content>"
        )
    assert values(read(tmp_path / "a.ods"), "x") == [1.5]


def test_what_a_workbook_leaves_open_is_refused(tmp_path):
    path, rows = tmp_path / "a.xlsx", [["x", "y"], [1, 5], [None, "#DIV/0!"]]
    assert "sheet: One" in refused(read, write_workbook(path, {"One": rows, "Two": rows}), ["x"])
    assert "Did you mean 'Two'?" in refused(read, path, ["x"], sheet="Twoo")
    assert "'#DIV/0!' in row 3" in refused(values, read(path, ["y"], sheet="two"), "y")
    assert "merged cells in rows 2 to 3" in refused(read, write_workbook(path, {"One": rows}, merged="A2:A3"), ["x"])
    assert "'Total'" in refused(read, write_workbook(path, {"One": [*rows, ["Total", 5]]}), ["y"])


def test_every_format_gives_the_same_results(tmp_path):
    frame = pd.DataFrame(
        {
            "id": [30, 4, 12, 7, 101, 9, 55, 2],
            "psu": [10, 9, 10, 2, 2, 9, 100, 100],
            "w": [1.1, 2.7, 0.3, 4, 1.9, 2, 3.3, 0.7],
            "g": [2, 1, None, 2, 1, 1, 2, 2],
            "y": [0.1, 5.3, 2, None, 0, 7.7, 1e-3, -4],
        }
    )
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame[::-1].to_parquet(tmp_path / "a.parquet")
    pyreadstat.write_sav(frame, tmp_path / "a.sav")
    pyreadstat.write_sav(frame, tmp_path / "a.zsav", compress=True)
    pyreadstat.write_dta(frame, tmp_path / "a.dta")
    pyreadstat.write_xport(frame, tmp_path / "a.xpt", file_format_version=5)
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    write_workbook(tmp_path / "a.xlsx", {"Data": [list(frame), *rows]})
    variables = {"y": "continuous", "g": {"type": "categorical", "levels": {2: "b", 1: "a"}}}
    plan = plan_of(variables, "y ~ g", data={"id": "id"}, design={"weights": "w", "cluster": "psu"})
    expected = entry_of(plan, frame)
    assert expected["rows_used"] == 6
    assert [entry_of(plan, path) for path in tmp_path.iterdir()] == [expected] * 7


def test_wholly_empty_rows_of_a_typed_file_are_ignored(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"a": [1, None, None], "b": [None] * 3, "c": ["", "x", ""]}), tmp_path / "a.sav")
    assert values(read(tmp_path / "a.sav", ["a"]), "a") == [1, "empty"]


@pytest.mark.parametrize("extension", ["rds", "RData", "dta", "sas7bdat", "xpt", "sav", "xlsx", "parquet"])
def test_a_damaged_file_is_refused(tmp_path, extension):
    whole = SAVED / f"people.{extension}"
    cut_short = [whole.read_bytes()[: whole.stat().st_size // 2 + 1]] if whole.exists() else []
    for content in (b"", b"id,x\n1,2\n", *cut_short):
        assert f"a.{extension}" in refused(read_text, tmp_path, content, name=f"a.{extension}")


def test_a_damaged_header_is_refused_even_if_it_crashes_the_reader(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"t": ["a"]}), tmp_path / "a.sav", variable_value_labels={"t": {"a": "z"}})
    whole = (tmp_path / "a.sav").read_bytes()
    crashing = whole.replace(b"a       \x01z", b"a \xff     \x01z")
    assert "a.sav cannot be read" in refused(read_text, tmp_path, crashing, name="a.sav")
    assert "has no name" in refused(read_text, tmp_path, whole.replace(b"T       ", b" " * 8), name="a.sav")


@pytest.fixture
def joined(tmp_path):
    def read_joined(second, wanted, **settings):
        (tmp_path / "wave2.csv").write_text(second, encoding="utf-8")
        join = [{"path": "wave2.csv", **settings}]
        return read_text(tmp_path, "id,bmi\n3,23\n1,21\n2,22\n", wanted, id="id", join=join)

    return read_joined


def test_a_join_keeps_the_main_files_rows_and_counts_the_rest(joined):
    table = joined("Wave 2\nBMI;SEQN\n31,5;1\n;2\n39;9\n", ["bmi", "bmi_w2"], id="SEQN", suffix="_w2")
    assert values(table, "bmi") == [23, 21, 22]
    assert values(table, "bmi_w2") == ["not in wave2.csv", 31.5, "empty"]
    assert "2 of 3 rows found their id in it, and 1 of its 3 rows were left out" in table.notes[-1]
    assert "'31,5' in line 3 of wave2.csv" in refused(values, table, "bmi_w2", range=(0, 30))


def test_files_of_different_formats_join(tmp_path):
    table = read_text(tmp_path, "id,x\n3,1\n6,2\n2,3\n", id="id", join=str(SAVED / "people.xpt"))
    assert values(table, "score") == [".A", "not in people.xpt", 2]
    assert values(table, "smoker", "binary") == [0, "not in people.xpt", "empty"]


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ("id,sbp\n1,5\n1,6\n", "'1' in line 2 of wave2.csv, and again in line 3"),
        ("id,sbp\n1,5\n,6\n", "line 3 of wave2.csv, which is no id"),
        ("id,sbp\n1,5\n002,6\n", "'2' is not in wave2.csv, which has '002'"),
        ("id,sbp\n7,5\n", "No id in wave2.csv"),
        ("id,sbp,bmi\n1,5,6\n", "suffix: _w2"),
        ("id,sbp2\n1,5\n", "Did you mean 'sbp2'?"),
        ("person,sbp\n1,5\n", "data > join > 0: wave2.csv has no column 'id'"),
    ],
)
def test_a_doubtful_join_is_refused(joined, second, words):
    assert words in refused(joined, second, ["bmi", "sbp"])


def test_follow_up_time_from_dates_in_two_files(tmp_path):
    (tmp_path / "entry.csv").write_text("id,entered\n1,28/02/2020\n2,31/12/2019\n3,01/01/2020\n", encoding="utf-8")
    (tmp_path / "exit.csv").write_text("id,left\n2,2020-01-31\n1,2020-03-02\n", encoding="utf-8")
    variables = {"entered": "date", "left": "date", "days": {"type": "continuous", "derive": "left - entered"}}
    data = {"path": str(tmp_path / "entry.csv"), "id": "id", "join": [str(tmp_path / "exit.csv")]}
    [mean] = prespec.run(plan_of(variables, "days ~ 1", data=data), workers=1).analyses["a"]["estimates"]
    assert mean["estimate"] == pytest.approx((3 + 31) / 2)


def test_r_text_is_read_as_rdata_reads_it_and_refused_if_cut_short(tmp_path):
    cells = ["nine long", None, "", "é", "a\tb", "nine long", "x" * 300, None]
    frame = pd.DataFrame({"t": cells, "u": cells[::-1]}, dtype=object)
    rdata.write_rds(path := tmp_path / "a.rds", frame, compression=None)
    assert parse_r_file(path) == rdata.parser.parse_file(path)
    whole = path.read_bytes()
    for cut in (-6, 100):
        assert "damaged" in refused(read_text, tmp_path, whole[: whole.index(b"xxx") + cut], name="a.rds")
