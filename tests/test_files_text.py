"""Delimited text as people save it."""

import bz2
import gzip
import subprocess
import sys
import unicodedata

import pytest
from file_support import labels, read_text, refused, values

from prespec.engine.data.files import text_file

CLEAN = "id,town,income\n1,Zürich,2326.5\n2,Cœur,\n3,,-0.25\n4,Zürich,1200\n"
EUROPEAN = "id;town;income\n1;Zürich;2326,5\n2;Cœur;\n3;;-0,25\n4;Zürich;1200\n"
COLUMNS = ("id", "town", "income")

SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "points between thousands": EUROPEAN.replace("2326", "2.326").replace("1200", "1.200"),
    "spaces between thousands": EUROPEAN.replace("2326", "2\u202f326").replace("1200", "1 200"),
    "commas between thousands": CLEAN.replace("2326.5", '"2,326.5"').replace("1200", '"1,200"'),
    "exponent and minus sign": CLEAN.replace("1200", "1.2E+3").replace("-", "−"),
    "title": 'Survey; wave 1\n"Columns: id, town, income"\n\n' + CLEAN,
    "title that is a column's name": "income\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\n3", "\n\n,,\n  \n3") + ",,\n\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("Cœur", "\xa0Cœur"),
    "spaces before quotes": CLEAN.replace(",", ", ").replace("Cœur", '"Cœur"'),
    "capitals": CLEAN.upper(),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "ids with a point": CLEAN.replace(",Z", ".0,Z").replace("2,C", "2.0,C").replace("3,,", "3.0,,"),
    "line breaks in cells": '"no\nuse",' + CLEAN.replace("\n", '\n"a\n\nb",', 4),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_values(tmp_path, text):
    table = read_text(tmp_path, text, COLUMNS)
    assert table.names == COLUMNS
    assert labels(table, "id") == ["1", "2", "3", "4"]
    assert values(table, "town", "categorical", levels=["Zürich", "Cœur"]) == [0, 1, "empty", 0]
    assert values(table, "income") == [2326.5, "empty", -0.25, 1200]


@pytest.mark.parametrize(("name", "compress"), [("data.csv.gz", gzip.compress), ("DATA.CSV.BZ2", bz2.compress)])
@pytest.mark.parametrize("kept", [10, 1000])
def test_compressed_text(tmp_path, monkeypatch, name, compress, kept):
    monkeypatch.setattr(text_file, "_UNPACKED_BYTES_KEPT", kept)
    assert values(read_text(tmp_path, compress(CLEAN.encode()), name=name), "income")[0] == 2326.5


def test_a_compressed_file_that_is_cut_short_is_refused(tmp_path):
    text = "x\n" + "".join(f"{n}\n" for n in range(5000))
    assert "cannot be read" in refused(read_text, tmp_path, gzip.compress(text.encode())[:-500], name="data.csv.gz")


def test_only_wanted_columns_are_loaded_and_a_row_empty_in_them_is_still_a_person(tmp_path):
    table = read_text(tmp_path, "a,b,c\n1,2,3\n,,9\n,,\n4,x,6\n", ["B"])
    assert (table.names, table.rows, table.notes) == (("B",), 3, ("Wholly empty rows were ignored: 1.",))
    assert [table.place(row) for row in range(3)] == ["line 2", "line 3", "line 5"]


def test_a_place_counts_title_rows_blank_lines_and_line_breaks_in_cells(tmp_path):
    table = read_text(tmp_path, 'Title\n\nnote,x\n"a\nb",1\n\nc,oops\n', ["note", "x"])
    assert "'oops' in line 7" in refused(values, table, "x")
    assert "line 3" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b,c\n1,2,3,\n4,5,6\n", "Line 2 of data.csv has 4 fields, but the header has 3"),
        ("a,b,c\n1,2,3\n4,5\n", "Line 3 of data.csv has 2 fields, but the header has 3"),
        ('a,b,c\n1,2,"x\n4,5,y\n7,8,z\n', "Line 2 of data.csv has a stray quotation mark"),
        ('a,b,c\n1,2,"\n4,5,y\n7,8,"\n', "Line 2 of data.csv has a stray quotation mark"),
        ('a,b,c\n1,2,"x\n4,5,"y"\n', "Line 2 of data.csv has a stray quotation mark"),
        ("a\n1\n3,4\n", "Line 3 of data.csv has 2 fields"),
        ("c,a\nx,1\ny,2\nTotal,3\n\n", "line 4 starts with 'Total'"),
        ("c,a\n1,1\n2,3\nMean,2\nSpread,1\n", "line 4 starts with 'Mean'"),
        ("a b\n1 2\n", "separator: space"),
        ("a,b,a\n1,2,3\n", "Columns 1 and 3 of data.csv are each named 'a'"),
        ("a,b\n", "no rows of data"),
        ("a,b", "no rows of data"),
        ("a,b\n,\n", "no rows of data"),
        ("", "is empty"),
        ("a,b\n1,2\n".encode("utf-16-le"), "encoding: utf-16-le"),
        (b"a,b\n1,\x81\xff\n", "encoding"),
    ],
)
def test_no_row_is_lost_padded_or_shifted(tmp_path, text, words):
    assert words in refused(read_text, tmp_path, text, ["a"])


def test_an_unlabelled_total_is_refused_and_a_level_named_total_is_not(tmp_path):
    amounts = range(5, 17)
    text = "kind,x\n" + "".join(f"total,{x}\n" for x in amounts)
    assert values(read_text(tmp_path, text), "x") == list(amounts)
    assert "line 14, the total of the rows above" in refused(values, read_text(tmp_path, f"{text},{sum(amounts)}"), "x")


def test_a_missing_column_gets_a_suggestion(tmp_path):
    assert "no column 'incom'.\n    Did you mean 'income'?" in refused(read_text, tmp_path, CLEAN, ["id", "incom"])


@pytest.mark.parametrize("text", ['"","a"\n"1",2\n', "# made by, me\n,a\naverage,2\n"])
def test_the_header_is_found_without_names_to_look_for(tmp_path, text):
    table = read_text(tmp_path, text)
    assert (table.names, values(table, "a")) == (("a",), [2])


def test_an_exact_name_wins_over_another_letter_case(tmp_path):
    table = read_text(tmp_path, "x,X\n1,2\n", ["X", "x"])
    assert (values(table, "x"), values(table, "X")) == ([1], [2])


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ("x;y\n1.234;1\n", {"decimal": "."}, 1.234),
        ("x;y\n1.234;1\n", {"thousands": "."}, 1234),
        ("x;y\n1.234;0.5\n", {}, 1.234),
        ("x;y\n1,234;0,5\n", {}, 1.234),
        *((f"x;y\n1,234;{shown}\n", {}, 1.234) for shown in ("0,125", "1000,125", "1,1255", "1,125e3", "1.000.000")),
        ("x,y\n1.234,1\n", {}, 1.234),
        ('x,y\n"1,234",1\n', {"thousands": ","}, 1234),
        ("x\n1,5\n", {"decimal": ","}, 1.5),
        ("x y\n1.5 2\n", {"separator": "space"}, 1.5),
        ("x\n1.5\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, 1.5),
    ],
)
def test_keys_or_other_cells_settle_the_marks(tmp_path, text, settings, expected):
    assert values(read_text(tmp_path, text, ["x"], **settings), "x") == [expected]


@pytest.mark.parametrize("text", ["x;y\n1.234;1\n", "x;y\n1,234;1\n", "x;y\n1.234;0,5\n", 'x,y\n"1,234",0.5\n'])
def test_a_number_that_reads_two_ways_is_refused_with_both_keys(tmp_path, text):
    message = refused(values, read_text(tmp_path, text), "x")
    assert all(words in message for words in ("line 2", "'x'", "decimal:", "1.234,", "thousands:", "1234."))


@pytest.mark.parametrize("cell", ["1,5", "12,34.5", "1.2.3", "1 2"])
def test_a_stray_mark_is_never_dropped(tmp_path, cell):
    table = read_text(tmp_path, f'x,y\n"1,234.5",1\n"{cell}",1\n', thousands=",")
    assert f"'{cell}' in line 3" in refused(values, table, "x")


@pytest.mark.parametrize("codes", [["9.999", "99,9"], ["9999", "99.9"]])
def test_missing_codes_may_be_written_plainly_or_as_the_file_does(tmp_path, codes):
    table = read_text(tmp_path, "x;y\n1.200,5;1\n9.999;1\n99,90;1\n")
    assert values(table, "x", missing=codes) == [1200.5, *codes]


def test_the_encoding_is_found_beyond_the_first_block(tmp_path, monkeypatch):
    monkeypatch.setattr(text_file, "LINE_BYTES", 1002)
    for encoding in ("cp1252", "utf-8"):
        table = read_text(tmp_path, ("x\n" + "ab\n" * 900 + "éé\n" * 900).encode(encoding))
        assert labels(table, "x") == ["ab"] * 900 + ["éé"] * 900


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [("data.csv", {"sheet": "a"}, "'sheet' does not apply"), ("data.docx", {}, ".sas7bdat")],
)
def test_settings_and_extensions_that_cannot_apply(tmp_path, name, settings, words):
    assert words in refused(read_text, tmp_path, CLEAN, name=name, **settings)


def test_reading_text_does_not_import_pandas(tmp_path):
    (tmp_path / "data.csv").write_text(EUROPEAN, encoding="utf-8")
    script = """
import sys, pathlib
from prespec.engine.data.files import read_table
from prespec.spec_schema.data_source import DataSource
table = read_table(DataSource(path="data.csv"), pathlib.Path(), [], everything=True)
table.numbers("income"), table.identifiers("town"), table.identifiers("id"), table.unanswered("town")
sys.exit("pandas" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 0
