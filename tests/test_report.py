import csv
import io
import json
import re
import zipfile
from html.parser import HTMLParser
from xml.etree import ElementTree

import docx
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from support import cli, plan_of, refusal_of, write_plan

import prespec
from prespec.engine.report import blocks, digits
from prespec.engine.report.render import render
from prespec.engine.report.sections import report_document

ODD = (
    '=1+1 <script>alert(1)</script> **b** _i_ [a](b) ![c](d) `e` | $\\frac$ &amp; {{ 7*7 }} "q" </part> 吸烟 <1 www.x.y'
)
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.alts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.alts += [value for key, value in attributes if key == "alt"]

    def handle_data(self, text):
        if self.tags[-1:] not in (["style"], ["title"]):
            self.texts.append(text)


def markdown_page(content):
    return Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(content.decode()))


def word_texts(content):
    return [node.text or "" for node in docx.Document(io.BytesIO(content)).element.iter(f"{WORD}t")]


def squeezed(texts):
    return re.sub(r"[\s:]", "", "".join(texts))


def trial(seed=1, rows=400):
    rng = np.random.default_rng(seed)
    arm, age = rng.integers(0, 2, rows), rng.normal(50, 10, rows)
    cured = (rng.random(rows) < 0.3 + 0.25 * arm).astype(float)
    cured[rng.random(rows) < 0.05 + 0.3 * arm] = np.nan
    return pd.DataFrame({"arm": np.where(arm, "new", "usual"), "age": age, "cured": cured})


def trial_plan(label="treatment", analyses=None, **report):
    variables = {
        "cured": {"type": "binary", "label": "cure"},
        "arm": {"type": "categorical", "levels": ["usual", "new"], "label": label},
        "age": {"type": "continuous", "unit": "year"},
    }
    dag = ["arm + age -> cured", "arm -> missing(cured)"]
    plan = plan_of(variables, "cured ~ arm + age", family="logistic", model={"focus": "arm"}, report=report)
    main = {"main": {"method": "ipw", "predictors": "arm", "role": "primary", "rationale": label}}
    return plan | {"title": label, "assumptions": {"dag": dag}, "analyses": main | (analyses or {})}


def fill(value):
    return {"method": "fill", "values": {"cured": value}, "role": "sensitivity"}


def summary_of(record):
    return " ".join(getattr(block, "text", "") for block in report_document(record, None).sections[0].blocks)


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def odd_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    prespec.run(
        trial_plan(ODD, {"worst": fill(0)}, authors=["# A. N. Other"], question="1. Why?\x0b"), trial(), out=folder
    )
    return files_in(folder)


def test_the_three_formats_say_the_same(odd_files):
    html, markdown = Page(odd_files["report.html"].decode()), markdown_page(odd_files["report.md"])
    assert squeezed(html.texts) == squeezed(markdown.texts) == squeezed(word_texts(odd_files["report.docx"]))
    described = re.findall(
        r' descr="([^"]+)"', zipfile.ZipFile(io.BytesIO(odd_files["report.docx"])).read("word/document.xml").decode()
    )
    linked = re.findall(r"\]\((figures/[\w.-]+)\)", odd_files["report.md"].decode())
    assert len(html.alts) == len(described) == len(linked) == 3 and all(html.alts) and set(linked) < set(odd_files)


def test_users_text_stays_text_everywhere(odd_files):
    for page in (Page(odd_files["report.html"].decode()), markdown_page(odd_files["report.md"])):
        assert ODD in page.texts and "# A. N. Other" in page.texts
        assert not {"script", "em", "ol"} & set(page.tags) and page.tags.count("img") == 3
    assert ODD in word_texts(odd_files["report.docx"])
    drawn = " ".join(ElementTree.fromstring(odd_files["figures/report-1.svg"]).itertext())
    assert "<script>alert(1)</script>" in drawn and "$\\frac$" in drawn
    rows = list(csv.DictReader(io.StringIO(odd_files["estimates.csv"].decode())))
    assert rows[1]["label"].startswith("'=1+1")
    stored = json.loads(odd_files["results.json"])["analyses"]["main"]["estimates"]
    assert [float(row["estimate"]) for row in rows[:3]] == [row["estimate"] for row in stored]


def test_every_link_of_the_contents_has_its_heading(odd_files):
    text = odd_files["report.html"].decode()
    links = re.findall(r'href="#([^"]+)"', text)
    assert len(links) > 10 and all(text.count(f'id="{link}"') == 1 for link in links)


def test_word_has_its_pictures_properties_and_a_page_number_for_each_line_of_the_contents(odd_files):
    word = docx.Document(io.BytesIO(odd_files["report.docx"]))
    images = [part.image for part in word.part.related_parts.values() if part.content_type == "image/png"]
    assert [shape.width / shape.height for shape in word.inline_shapes] == pytest.approx(
        [image.px_width / image.px_height for image in images], rel=0.01
    )
    assert len(images) == 3 and (word.core_properties.title, word.core_properties.author) == (ODD, "# A. N. Other")
    fields = [field.get(f"{WORD}instr").split()[:2] for field in word.element.iter(f"{WORD}fldSimple")]
    assert fields == [["PAGEREF", mark.get(f"{WORD}name")] for mark in word.element.iter(f"{WORD}bookmarkStart")]
    assert len(fields) == sum(paragraph.style.name.startswith("toc") for paragraph in word.paragraphs) > 10


def test_the_appendix_leaves_out_an_option_that_had_no_use():
    record = prespec.run(trial_plan(), trial()).record
    before = report_document(record, None).sections[-1].sections[1].blocks[1].text
    record["analyses"]["main"]["details"]["unused_options"] = ["incomplete_predictors"]
    after = report_document(record, None).sections[-1].sections[1].blocks[1].text
    assert after != before and after == before.replace("    incomplete_predictors: fail\n", "")


def test_the_summary_gives_the_odds_ratio_and_risks_of_a_two_by_two_table():
    data = pd.DataFrame({"arm": ["new"] * 40 + ["usual"] * 40, "cured": [1] * 30 + [0] * 40 + [1] * 10, "age": 1.0})
    plan = trial_plan(analyses={"main": {"method": "cc", "role": "primary"}})
    plan["models"]["m"]["formula"] = "cured ~ arm"
    text = summary_of(prespec.run(plan, data).record)
    assert "the odds ratio of cure was 9.00 (95% CI 3.27 to 24.76; p < 0.001) for treatment (new vs usual)" in text
    assert "risks in the complete records were 75.0% (new) and 25.0% (usual)" in text
    assert "a difference of 50 percentage points (95% CI 31 to 69" in text
    assert "90% CI 3.85 to 21.04" in summary_of(prespec.run(plan | {"report": {"confidence": 0.9}}, data).record)


def test_the_summary_says_whether_the_conclusion_survives():
    def summary(only=(), **analyses):
        return summary_of(prespec.run(trial_plan(analyses=analyses), trial(), only=only).record)

    assert "no sensitivity analysis" in summary()
    assert "survives the sensitivity analysis: its interval for the odds ratio still lies above 1" in summary(
        best=fill(1)
    )
    assert "does not survive every sensitivity analysis: the interval includes 1 in 'worst'" in summary(
        best=fill(1), worst=fill(0)
    )
    assert "not known. It could not be checked against 'best'" in summary(only=["main"], best=fill(1))


def test_a_borderline_result_is_called_so_and_its_limit_is_not_rounded_onto_no_effect():
    record = prespec.run(trial_plan(analyses={"best": fill(1)}), trial()).record
    assert "borderline" not in summary_of(record)
    record["analyses"]["main"]["estimates"][1]["lower"] = np.log(1.0003)
    assert "borderline" in summary_of(record) and "CI 1.0003 to 3.4" in summary_of(record)


def test_a_grid_that_tips_is_not_said_to_be_survived():
    record = prespec.run(
        trial_plan(analyses={"best": fill(1), "worst": fill(0) | {"role": "supplementary"}}), trial()
    ).record
    points = [
        {"delta": delta, "estimates": record["analyses"][name]["estimates"]}
        for delta, name in enumerate(["best", "worst"])
    ]
    record["analyses"]["best"]["details"]["grid"] = points
    assert "includes 1 in 'best' at 1 of its 2 grid points" in summary_of(record)


def test_a_failed_primary_analysis_and_a_draft_are_on_the_first_screen():
    data = trial().assign(cured=lambda frame: frame.cured.mask(frame.arm == "new", 1))
    text = summary_of(prespec.run(trial_plan(), data, quick=True).record)
    assert "This is a draft" in text and "The primary analysis 'main' failed" in text and "no primary result" in text


def test_a_fallback_of_another_model_answers_for_a_failed_primary_analysis():
    plan = trial_plan(analyses={"crude": {"method": "cc", "model": "crude"}})
    plan["analyses"]["main"] |= {"model": "m", "fallback": "crude"}
    plan["models"]["crude"] = {"formula": "cured ~ arm", "family": "logistic"}
    text = summary_of(prespec.run(plan, trial().assign(age=50)).record)
    assert "In 'crude' of the model 'crude', which takes the place of the failed primary analysis (complete" in text


def test_a_focus_in_an_interaction_is_summarised_by_its_standardised_difference():
    plan = trial_plan()
    plan["models"]["m"]["formula"] = "cured ~ arm * age"
    assert "the standardised risk difference of cure was" in summary_of(prespec.run(plan, trial()).record)


def test_weights_that_cover_the_coefficients_only_are_not_called_valid_outright():
    plan = trial_plan(analyses={"main": {"method": "ipw", "predictors": "age", "role": "primary"}})
    page = render(report_document(prespec.run(plan, trial()).record, None), formats=["markdown"])["report.md"].decode()
    assert "validity is established (coefficients only) for 'main'" in page
    assert "but not the standardised results" in page


def test_the_flow_of_rows_adds_up():
    data = trial().assign(weight=[0] * 7 + [2] * 393)
    plan = trial_plan() | {"design": {"weights": "weight"}}
    plan["models"]["m"]["domain"] = "age > 40"
    flow = report_document(prespec.run(plan, data).record, None).sections[2].sections[0].blocks[0]
    inside = data[7:].query("age > 40")
    assert [row[2] for row in flow.rows] == [
        400,
        7,
        393 - len(inside),
        inside.cured.isna().sum(),
        inside.cured.notna().sum(),
    ]


def test_report_renders_again_without_the_data_and_gives_the_same_bytes(tmp_path):
    plan, out = write_plan(tmp_path, trial_plan(), trial()), tmp_path / "out"
    cli("run", plan, "--out", out)
    before = {name: content for name, content in files_in(out).items() if not name.endswith(".sha256")}
    (tmp_path / "data.csv").unlink()
    (out / "report.docx").unlink()
    assert cli("report", out).exit_code == 0
    assert {name: (out / name).read_bytes() for name in before} == before
    (tmp_path / "report.md.j2").write_text(
        '{% extends "prespec/report.md.j2" %}{% block footer %}Our unit{% endblock %}'
    )
    cli("report", out, "--title", "Another title", "--author", "Ann", "--author", "Bo", "--templates", tmp_path)
    text = (out / "report.md").read_text(encoding="utf-8")
    assert text.startswith("# Another title\n\nAnn, Bo\n") and text.rstrip().endswith("Our unit")
    assert (out / "results.json").read_bytes() == before["results.json"]
    (out / "results.json").write_text('{"format": 1}')
    assert "not as the run left it" in cli("report", out).stderr
    assert cli("report", tmp_path / "nowhere").exit_code == 2


def test_a_plans_own_style_is_used_and_kept_with_the_results(tmp_path):
    (tmp_path / "report.css").write_text("h1 > b { color: teal }")
    prespec.run(trial_plan(templates=str(tmp_path), formats="html"), trial(), out=tmp_path / "out")
    (tmp_path / "report.css").unlink()
    prespec.report(tmp_path / "out")
    assert "h1 > b { color: teal }" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert not (tmp_path / "out/report.md").exists()


@pytest.mark.parametrize(
    ("template", "words"),
    [
        (None, "holds no template"),
        ("a\n{% if %}", "line 2"),
        ("{{ nothing }}", "undefined"),
        ("{{ document.__class__ }}", "unsafe"),
    ],
)
def test_a_faulty_template_is_refused_before_the_run(tmp_path, template, words):
    if template:
        (tmp_path / "report.html.j2").write_text(template)
    assert words in refusal_of(trial_plan(templates=str(tmp_path)))


def test_missing_values_can_be_counted_only_by_a_variable_with_levels():
    assert "has no levels" in refusal_of(trial_plan(by="age"))


def test_the_notebook_view_holds_the_summary():
    view = prespec.run(trial_plan(), trial())._repr_html_()
    assert view.startswith("<iframe") and "In the primary analysis" in view and "<script" not in view


@pytest.mark.parametrize(
    ("values", "ratio", "expected"),
    [
        ((1.2345, 1.021, 1.474), True, ("1.23", "1.02 to 1.47")),
        ((1.2, 1.004, 1.44), True, ("1.20", "1.004 to 1.44")),
        ((1.0012, 1.0007, 1.0017), True, ("1.0012", "1.0007 to 1.0017")),
        ((-12345.6, -15000.2, -9691.0), False, ("−12,346", "−15,000 to −9,691")),
        ((-0.0001, -0.52, 0.52), False, ("0.00", "−0.52 to 0.52")),
        ((0.00012, 0.00003, 0.00021), False, ("0.000120", "0.000030 to 0.000210")),
        ((0.001481, 0.0000761, 0.028914), True, ("0.0015", "0.000076 to 0.029")),
        ((2.5, None, None), False, ("2.50", "")),
    ],
)
def test_digits_follow_the_precision(values, ratio, expected):
    assert digits.with_interval(*values, ratio=ratio) == expected


def test_columns_line_up_without_blurring_small_numbers():
    def texts(kind, *cells):
        return digits.column_texts(blocks.Column("", kind), cells)

    assert texts("number", 0.5, 0.0123, None) == ["0.500", "0.012", "–"]
    assert texts("number", 4292.1, 1.07, 5194.0) == ["4,292", "1.07", "5,194"]
    assert texts("number", 2.31, 0.18, 0.0123, 0.2) == ["2.310", "0.180", "0.012", "0.200"]
    assert digits.column_texts(blocks.Column("", "number", 2), [0.785, 10.8]) == ["0.79", "10.80"]
    assert texts("share", 0.0001, 0.9999, 1.0) == ["<0.1%", ">99.9%", "100.0%"]
    assert texts("p", 0.0004, 0.0496, 0.3) == ["<0.001", "0.0496", "0.30"]
