"""What the codebook makes of a column's cells."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from file_support import decoded, labels, read_text, refused, values

from prespec.engine.data.files import frame_table
from prespec.spec_schema.data_source import DataSource


@pytest.fixture
def column(tmp_path):
    return lambda *cells: read_text(tmp_path, "row,x\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells)))


def frame_of(cells, **source):
    return frame_table(pd.DataFrame({"x": cells}), DataSource(**source), ["x"])


def days(year, month, day):
    return (date(year, month, day) - date(1970, 1, 1)).days


def test_real_answers_are_not_missing_and_each_token_is_counted_apart(column):
    table = column("None", "NA", "null", "", ".", "NaN")
    assert values(table, "x", "categorical", levels=["null", "None", "NA"]) == [1, 2, 0, "empty", ".", "NaN"]
    assert values(table, "x", "categorical", levels=["null", "None", "Na"]) == [1, "NA", 0, "empty", ".", "NaN"]


def test_codes_that_share_a_label_stay_distinct(column):
    levels = {"1": "low", **dict.fromkeys("23456", "middle"), "7": "high"}
    assert values(column(*"7654321"), "x", "ordinal", levels=levels) == [6, 5, 4, 3, 2, 1, 0]


def test_levels_match_by_text_then_by_case_then_by_number(column):
    assert values(column("010", "10", "8.0"), "x", "categorical", levels=["8", "010", "10"]) == [1, 2, 0]
    assert values(column("01", "02"), "x", "categorical", levels=["2", "1"]) == [1, 0]
    assert values(column("a", "A", " dON’t  KNOW"), "x", "categorical", levels=["A", "a", "Don't know"]) == [1, 0, 2]
    assert "'010' in line 3" in refused(values, column("10", "010"), "x", "categorical", levels=["8", "10"])
    assert "'AB' in line 2" in refused(values, column("AB"), "x", "categorical", levels=["ab", "Ab"])


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        (["1", "0"], {}),
        (["TRUE", "false"], {}),
        (["1.0", "0.0"], {}),
        (["ill", "well"], {"levels": ["ill", "well"], "event": "ill"}),
        (["2", "1"], {"levels": {"1": "no", "2": "yes"}, "event": "yes"}),
        (["1", "2"], {"levels": {"1": "2", "2": "1"}, "event": "2"}),
    ],
)
def test_the_event_is_one(column, cells, keys):
    assert values(column(*cells), "x", "binary", **keys) == [1, 0]


def test_missing_and_not_applicable_codes_keep_their_meaning(column):
    keys = {"missing": {"77": "refused", "n/a": "lost", "5": "unused"}, "not_applicable": ["-99"], "otherwise": "0"}
    table = column("3", "77.0", "-99", "N/A", "")
    assert values(table, "x", "count", range=(0, 10), **keys) == [3, "refused", None, "lost", "empty"]
    result = decoded(table, "x", "count", **keys)
    assert result.not_applicable.tolist() == [False, False, True, False, False]
    assert result.reasons == ("empty", "lost", "refused", "unused")


@pytest.mark.parametrize(
    ("cell", "keys", "words"),
    [
        ("pending", {}, "'missing'"),
        ("<5", {}, "not a number"),
        ("inf", {}, "not a finite number"),
        ("1e999", {}, "not a finite number"),
        ("11", {"range": (0, 10)}, "outside the range of 0 to 10"),
        ("-1", {"type": "count"}, "not a count"),
        ("1.5", {"type": "count"}, "not a count"),
        ("2", {"type": "binary"}, "'levels' and the 'event'"),
        ("3", {"type": "ordinal", "levels": ["1", "2"]}, "not one of its levels"),
    ],
)
def test_a_refusal_names_the_variable_the_value_the_place_and_the_key(column, cell, keys, words):
    message = refused(values, column("1", cell), "age", column="x", **keys)
    assert all(part in message for part in ("variables > age", "Column 'x'", f"'{cell}' in line 3", words))


@pytest.mark.parametrize("code", ["77, 99", "77 99", "97-99", "97:99", "-9 to -1", "<0"])
def test_several_codes_written_as_one_are_refused_and_not_ignored(column, code):
    assert "[97, 98, 99]" in refused(values, column("1", "99"), "x", missing=code)


@pytest.mark.parametrize(
    ("cells", "flagged"),
    [
        ([*range(20, 80), -99, 7777], ["-99", "7777"]),
        ([*range(20, 86), 99, 99], ["99"]),
        ([*range(0, 30), -1], ["-1"]),
        ([1, 2, 3, 4, 5, 9, 9], ["9"]),
        ([*range(20, 100)], []),
        ([*range(0, 10)], []),
        ([*range(-9, 10)], []),
        ([-1, 0, 1, 0], []),
    ],
)
def test_undeclared_codes_are_reported(column, cells, flagged):
    warnings = decoded(column(*cells), "x").warnings
    assert [warning.split()[2] for warning in warnings] == flagged
    assert not decoded(column(*cells), "x", missing=flagged).warnings
    assert not decoded(column(*cells), "x", range=(-100, 10_000)).warnings


def test_identifiers_are_text_ranked_by_value_in_any_storage(column):
    codes, texts = column("10", "010", "9", "", "b", "NA", "10").identifiers("x")
    assert (codes.tolist(), list(texts)) == ([2, 1, 0, -1, 3, -1, 2], ["9", "010", "10", "b"])
    for table in (
        column(10, 9, 10**12),
        frame_of([10, 9, 10**12]),
        frame_of([10.0, 9, 1e12]),
        frame_of(["10", 9, 1e12]),
    ):
        assert table.identifiers("x")[0].tolist() == [1, 0, 2]
        assert labels(table, "x") == ["10", "9", "1000000000000"]


def test_long_identifiers_are_not_rounded_together(column):
    ids = [2**53 + 1, 2**53]
    for table in (
        column(*ids, ""),
        frame_of(pd.array([*ids, None], "Int64")),
        frame_of(pd.Series([*ids, None], dtype=object)),
    ):
        assert table.identifiers("x")[0].tolist() == [1, 0, -1]


def test_a_stratum_spelt_in_two_ways_is_not_split_unnoticed(column):
    assert "'fife' in line 3, and 'Fife' elsewhere" in refused(column("Fife", "fife").identifiers, "x")


def test_unanswered_items(column):
    assert column("yes", "", "NA", "0", " . ").unanswered("x").tolist() == [False, True, True, False, True]


@pytest.mark.parametrize(
    "cell",
    ["2021-03-14", "2021/3/14", "14.03.2021", "3/14/2021", "14MAR2021", "14 March 2021", "Mar 14, 2021", "20210314"],
)
def test_dates_that_read_one_way(column, cell):
    assert values(column(cell, ""), "x", "date") == [days(2021, 3, 14), "empty"]


def test_day_and_month_are_never_guessed(column):
    message = refused(values, column("01/01/2021", "03/04/2021"), "x", "date")
    assert "'03/04/2021' in line 3" in message
    assert 'date_format: "%d/%m/%Y"' in message
    assert values(column("03/04/2021"), "x", "date", date_format="%m/%d/%Y") == [days(2021, 3, 4)]
    assert values(column("03/04/2021", "13/04/2021"), "x", "date") == [days(2021, 4, 3), days(2021, 4, 13)]


@pytest.mark.parametrize("cells", [["13/04/2021", "04/13/2021"], ["14/03/21"], ["44269"], ["2021-02-30"], ["2021"]])
def test_what_is_no_date_is_refused(column, cells):
    assert "date_format" in refused(values, column(*cells), "x", "date")


def test_times_of_day_are_fractions(column):
    table = column("1970-01-02 06:00", "02JAN1970:18:00:00", "1/13/1970 6:00 PM")
    assert values(table, "x", "date") == [1.25, 1.75, 12.75]


def test_doubtful_dates_are_reported(column):
    table = column("2020-01-01", "9999-12-31 00:00:00")
    assert "9999-12-31" in decoded(table, "x", "date").warnings[0]
    assert values(table, "x", "date", missing={"9999-12-31": "alive"}) == [days(2020, 1, 1), "alive"]
    assert "2055-01-02" in decoded(column("2/1/55"), "x", "date", date_format="%d/%m/%y").warnings[0]


@pytest.mark.parametrize(
    "dtype", ["float64", "float32", "float16", ">f8", "Int64", "Float64", "boolean", "category", object]
)
def test_every_kind_of_pandas_column(dtype):
    table = frame_of(np.array([1, 0, np.nan]).astype(dtype) if dtype == ">f8" else pd.Series([1, 0, None], dtype=dtype))
    assert values(table, "x") == values(table, "x", "binary") == [1, 0, "empty"]
    assert values(table, "x", "categorical", levels=["1", "0"]) == [0, 1, "empty"]
    assert labels(table, "x") == ["1", "0", None]


def test_text_mixed_and_date_columns_of_a_frame():
    assert values(frame_of([1.5, "2.5", " NA", None, pd.NA]), "x") == [1.5, 2.5, "NA", "empty", "empty"]
    assert values(frame_of(pd.Categorical(["b", None, "a"])), "x", "ordinal", levels=["b", "a"]) == [0, "empty", 1]
    assert values(frame_of(pd.to_datetime(["1970-01-03", None])), "x", "date") == [2, "empty"]
    assert values(frame_of([None, None]), "x") == ["empty", "empty"]
    assert "'inf' in row 2" in refused(values, frame_of([1, np.inf]), "x")


def test_single_precision_meets_the_plans_codes_and_range():
    table = frame_of(np.array([0.3, 99.9], np.float32))
    assert values(table, "x", missing=["99.9"], range=(0, 0.3)) == [pytest.approx(0.3), "99.9"]


def test_a_frame_is_neither_copied_nor_changed():
    frame = pd.DataFrame({"x": [1.0, 99.0, np.nan]}, index=pd.Index([7, 8, 9], name="id"))
    before = frame.copy()
    table = frame_table(frame, DataSource(id="id"), ["x"])
    assert np.shares_memory(decoded(table, "x").values, frame["x"].to_numpy())
    assert values(table, "x", missing=["99"]) == [1, "99", "empty"]
    assert labels(table, "id") == ["7", "8", "9"]
    pd.testing.assert_frame_equal(frame, before)


def test_other_data_than_a_frame_are_refused():
    assert "not a dict" in refused(frame_table, {"x": [1]}, DataSource(), ["x"])


def test_an_empty_row_of_a_frame_is_a_person_unless_it_lacks_the_id():
    frame = pd.DataFrame({"id": [1, None, None], "x": [1, None, None], "other": [None, None, "z"]})
    assert frame_table(frame, DataSource(), ["x"]).rows == 3
    assert labels(frame_table(frame, DataSource(id="id"), ["x"]), "id") == ["1", None]
