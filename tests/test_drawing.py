import io
import json
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

from prespec.engine.record.plain import plain
from prespec.engine.report import blocks
from prespec.engine.report.document import Document, Section, stored_block
from prespec.engine.report.drawing import draw
from prespec.engine.report.drawing.axis import Axis
from prespec.engine.report.drawing.canvas import COLOURS, width_of, wrapped
from prespec.engine.report.render import render

SVG = "{http://www.w3.org/2000/svg}"


def picture(drawing):
    if isinstance(drawing, blocks.Panel):
        drawing = blocks.Figure("Caption", "Alt", [drawing])
    return ElementTree.fromstring(draw(drawing, "")[0].svg)


def strokes(root, **look):
    """The points of each line or outline that has these attributes."""
    paths = [path.get("d") for path in root.iter(f"{SVG}path") if look.items() <= path.attrib.items()]
    return [np.array(part.split(), float).reshape(-1, 2) for part in re.findall(r"M([-\d. ]+)", "".join(paths))]


def reader(root, axis, scale=float):
    """From a place to its value, as a reader finds it: by the ticks and the numbers printed at them."""
    ticks = [line[0, axis] for line in strokes(root, stroke="#6b7380") if 3 < np.ptp(line[:, 1 - axis]) < 4]
    texts = [text for text in root.iter(f"{SVG}text") if re.fullmatch(r"[−\d.,]+", text.text)]
    anchor = ("middle", "end")[axis]
    values = [float(text.text.replace("−", "-")) for text in texts if text.get("text-anchor") == anchor]
    return np.poly1d(np.polyfit(ticks[-len(values) :], list(map(scale, values)), 1))


def test_a_line_lies_at_its_values_and_breaks_at_a_gap():
    root = picture(blocks.Panel("x", "y", [blocks.Series("line", [1, 2, 3, 5, 8], [-0.3, 0.4, None, 1.1, 0.2])]))
    x, y, lines = reader(root, 0), reader(root, 1), strokes(root, stroke=COLOURS[0])
    assert np.array([[x(line[:, 0]), y(line[:, 1])] for line in lines]) == approx(
        np.array([[[1, 2], [-0.3, 0.4]], [[5, 8], [1.1, 0.2]]]), abs=1e-3
    )


def test_bars_rise_from_zero():
    root = picture(blocks.Panel("x", "y", [blocks.Series("bars", [10, 20], [7, -2])]))
    bars = np.array(strokes(root, fill=COLOURS[0]))
    assert reader(root, 1)(bars[:, [0, 2], 1]) == approx(np.array([[0, 7], [0, -2]]), abs=1e-3)
    assert reader(root, 0)(bars[:, :, 0].mean(axis=1)) == approx([10, 20], abs=1e-3)


def test_a_ratios_interval_lies_at_its_limits_on_a_log_axis():
    root = picture(blocks.Forest("Caption", "Alt", [blocks.Interval("a", 2, 0.4, 10, "?")], "ratio", 1, log=True))
    x = reader(root, 0, np.log)
    line, marker = strokes(root, stroke="#1c2330")
    null = strokes(root, **{"stroke-dasharray": "0.7 1.2"})[0]
    assert np.exp(x([*line[:, 0], marker[0, 0], null[0, 0]])) == approx([0.4, 10, 2, 1], rel=1e-3)


def test_a_heat_maps_boundary_lies_where_it_crosses_zero():
    values = [[x + 2 * y - 1.5 for x in (0, 1, 2)] for y in (0, 0.5, 1)]
    root = picture(blocks.Panel("x", "y", heat_map=blocks.HeatMap([0, 1, 2], [0, 0.5, 1], values, "level", values)))
    x, y, [line] = reader(root, 0), reader(root, 1), strokes(root, stroke="black")
    assert len(line) > 2 and x(line[:, 0]) + 2 * y(line[:, 1]) == approx(1.5, abs=1e-3)
    darkest = strokes(root, fill="#00224e")[-1].mean(axis=0)
    assert [x(darkest[0]), y(darkest[1])] == approx([0, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("values", "log", "whole", "expected"),
    [
        ([0.96, 1.48], True, False, "1.0 1.2 1.4"),
        ([0.4, 6], True, False, "0.5 1 2 5"),
        ([1e-4, 1e5], True, False, "0.0001 0.01 1 100 10,000"),
        ([-0.011, 0.019], False, False, "−0.01 0.00 0.01"),
        ([2, 3], False, True, "2 3"),
        ([23_400, 27_500], False, False, "24,000 25,000 26,000 27,000"),
    ],
)
def test_an_axis_marks_round_values(values, log, whole, expected):
    assert " ".join(Axis(values, 0, 1, log=log, margin=0).ticks(whole=whole).values()) == expected


@pytest.mark.parametrize("label", ["随访十二周时的抑郁量表总分" * 3, "a_long_column_name_without_any_space_in_it"])
def test_a_label_without_spaces_is_cut_short_but_not_lost(label):
    shown = wrapped(label, 1.9, 1)
    assert shown.endswith("…") and label.startswith(shown[:-1]) and 1.6 < width_of(shown) <= 1.9


def test_words_pictures_show_other_alphabets_and_not_boxes():
    grids = [blocks.Grid("Caption", "Alt", [name], ["1"], [[True]]) for name in ("да", "он", "לא", "כן", "لا", "هل")]
    content = render(Document("Title", [Section("One", grids)]), formats=["word"])["report.docx"]
    with zipfile.ZipFile(io.BytesIO(content)) as word:
        assert len({word.read(name) for name in word.namelist() if name.endswith(".png")}) == len(grids)


def test_every_kind_of_drawing_survives_json_and_gaps():
    series = [
        blocks.Series(style, [0, 1, 2], [1.0, float("nan"), 3.0], style, [0.5, None, 2], [2, None, 4])
        for style in ("line", "dashed", "points", "hollow_points", "bars")
    ]
    heat = blocks.HeatMap([0, 1], [0, 1], [[1, 2], [None, 4]], "level", [[-1, 1], [None, 1]])
    panels = [
        blocks.Panel("x", "y", series, x_names="abc"),
        blocks.Panel("x", "y", heat_map=heat),
        blocks.Panel("x", "y", series, log_y=True),
        blocks.Panel("x", "y", [blocks.Series("line", [1], [None])], y_marks=[0], log_y=True),
    ]
    lines = [blocks.Interval("huge", 1e300, 1e-300, 1e304, "?"), blocks.Interval("none", None, None, None, "failed")]
    drawings = [blocks.Figure("Caption", "Alt", panels), blocks.Forest("Caption", "Alt", lines, "ratio", 1, log=True)]
    restored = [stored_block(json.loads(json.dumps(plain(drawing)))) for drawing in drawings]
    files = render(Document("Title", [Section("One", restored)]), formats=["markdown"])
    texts = [" ".join(ElementTree.fromstring(files[name]).itertext()) for name in files if name.endswith(".svg")]
    assert len(texts) == 5 and "hollow_points" in texts[0] and "Level" in texts[1] and "failed" in texts[4]
