import itertools
import random
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import cli, plan_of, refusal_of, terms_of, write_plan

import prespec
from prespec.engine.graph.separation import colliders, open_path
from prespec.spec_schema.graph import Graph

NUMBERS = dict.fromkeys(["y", "x", "z", "w"], "continuous")


def graph_plan(dag, analysis="cc", formula="y ~ x", variables=NUMBERS, model=None, unmeasured=()):
    return plan_of(variables, formula, analysis, model=model, assumptions={"dag": dag, "unmeasured": list(unmeasured)})


def verdict(*arguments, data=None, **keywords):
    return prespec.validate(graph_plan(*arguments, **keywords), data, with_data=data is not None)["a"]


def ipw(predictors, **options):
    return {"method": "ipw", "predictors": predictors, **options}


def fiml(auxiliary="1"):
    return {"method": "fiml", "auxiliary": auxiliary}


def random_dag(rng, names):
    dag = nx.DiGraph([pair for pair in itertools.combinations(names, 2) if rng.random() < 0.3])
    dag.add_nodes_from(names)
    return dag, [*names, *(f"{cause} -> {effect}" for cause, effect in dag.edges)]


def test_separation_agrees_with_networkx_and_every_path_is_open():
    rng, found = random.Random(1), []
    for _ in range(1500):
        dag, lines = random_dag(rng, list("abcdefgh"))
        graph, (start, end, *given) = Graph.parse(lines), rng.sample("abcdefgh", rng.randint(2, 6))
        path = open_path(graph, [start], {end}, given)
        assert (path is None) == nx.is_d_separator(dag, start, end, set(given))
        found.append(path is None)
        if path:
            assert (path[0], path[-1]) == (start, end) and nx.is_simple_path(dag.to_undirected(), path)
            for node in path[1:-1]:
                opened = set(given) & ({node} | nx.descendants(dag, node))
                assert opened if node in colliders(graph, path) else node not in given
    assert 300 < sum(found) < 1200


def test_a_remedy_is_offered_whenever_one_exists_and_has_nothing_to_spare():
    rng, offered = random.Random(2), 0
    variables = dict.fromkeys("abcxy", "continuous")
    for _ in range(120):
        dag, lines = random_dag(rng, [*rng.sample("abcuxy", 6), "missing(y)"])
        found = verdict(lines, fiml(), variables=variables, unmeasured="u")
        sets = [set(s) for size in range(4) for s in itertools.combinations("abc", size)]
        working = [s for s in sets if nx.is_d_separator(dag, "y", "missing(y)", s | {"x"})]
        assert found.established == (set() in working)
        if working and not found.established:
            offered += 1
            assert set(found.add) in working and not any(s < set(found.add) for s in working)
        else:
            assert not found.add
    assert offered > 5


def test_the_open_path_is_shown_and_only_a_measured_variable_is_suggested():
    dag = ["x -> y", "z -> y", "u -> z", "u -> missing(y)"]
    found = verdict(dag, fiml(), unmeasured="u")
    assert (found.open_path, found.add) == (["y", "z", "u", "missing(y)"], ["z"])
    assert "y ← z ← u → missing(y)" in found.explanation
    assert not verdict([*dag, "missing(z)"], fiml(), unmeasured="u").add


def test_a_collider_auxiliary_is_flagged_even_where_another_closes_its_path():
    dag = ["x + w -> y", "w + u -> z", "u -> missing(y)"]
    found = {extra: verdict(dag, fiml(extra), unmeasured="u") for extra in ("w", "z", "z + w")}
    assert [(one.established, list(one.colliders)) for one in found.values()] == [
        (True, []),
        (False, ["z"]),
        (True, ["z"]),
    ]


def test_complete_records_survive_a_covariate_that_causes_its_own_missingness_and_imputation_does_not():
    dag = ["x -> y", "x -> missing(x)"]
    assert verdict(dag).established
    assert not verdict(dag, fiml()).established


@pytest.mark.parametrize(
    ("response", "predictors", "established"),
    [("z", "z", True), ("z", "x", False), ("y", "z", False), ("x", "z", False), ("x", "w", True), ("x", "x", True)],
)
def test_a_weighting_verdict_foretells_the_bias_in_simulated_data(response, predictors, established):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(60_000, 4)), columns=["x", "z", "w", "y"])
    frame["z"] += frame.x
    frame["y"] += frame.x + frame.z
    frame.loc[rng.random(len(frame)) < 1 / (1 + np.exp(1 - 0.8 * frame[response])), "y"] = np.nan
    plan = graph_plan(["x -> z", "x + z -> y", "w", f"{response} -> missing(y)"], ipw(predictors))
    entry = prespec.run(plan, frame).analyses["a"]
    error = max(abs(terms_of(entry)["x"]["estimate"] - 2), abs(terms_of(entry)["Intercept"]["estimate"]))
    assert (entry["assumption_check"] == "established") == established == (error < 0.035)


def test_weights_that_only_do_no_harm_do_not_cover_standardised_results():
    assert "coefficients only" in verdict(["x -> y + missing(y)", "w"], ipw("w")).explanation


def test_rows_dropped_for_a_missing_predictor_must_be_lost_at_random():
    dag, analysis = ["z -> y + missing(y)", "x -> y"], ipw("z", incomplete_predictors="drop")
    assert verdict([*dag, "missing(z)"], analysis).established
    assert not verdict([*dag, "z -> missing(z)"], analysis).established


def test_a_domain_blocks_a_variable_only_if_it_fixes_it():
    dag = ["x + z -> y", "z -> missing(y)"]
    assert verdict(dag, model={"domain": "z == 1"}).established
    assert not verdict(dag, model={"domain": "z > 1"}).established
    assert not verdict(["x -> y", "y + w -> z", "w -> missing(y)"], model={"domain": "z > 1"}).established


def test_rows_of_unknown_domain_are_imputed_by_one_method_and_lost_by_another():
    dag, model = ["x + z -> y", "w -> y + missing(z)", "missing(y)"], {"domain": "z > 0"}
    assert verdict(dag, {"method": "mi", "auxiliary": "w"}, model=model).established
    assert verdict(dag, fiml("w"), model=model).open_path == ["w", "missing(z)"]


def test_a_derived_variable_follows_from_its_sources():
    variables = NUMBERS | {"high": {"type": "binary", "derive": "z > 1"}}
    dag = ["z -> y", "z -> missing(y)"]
    assert not verdict(dag, formula="y ~ high", variables=variables).established
    assert verdict(dag, "mi", formula="y ~ high", variables=variables).add == ["z"]
    assert verdict(dag, fiml(), formula="y ~ high", variables=variables).add == ["z"]
    found = verdict(["z -> y", "y -> missing(z)"], formula="y ~ high", variables=variables)
    assert found.open_path == ["y", "missing(z)"]


def mi(**options):
    return {"method": "mi", "imputations": 5, "screen": "off", **options}


def attrition(predictors, responded="came == 1", **options):
    return mi(attrition={"responded": responded, "predictors": predictors}, **options)


@pytest.mark.parametrize(
    ("analysis", "formula", "established"),
    [
        (fiml() | {"screen": "off"}, "y - z ~ 1", False),
        (fiml(), "y - z ~ 1", True),
        (fiml("z") | {"screen": "off"}, "y - z ~ 1", True),
        (mi(), "y - z ~ 1", True),
        ("cc", "y ~ (z > 0)", False),
        (mi(), "y ~ high", False),
        (mi(auxiliary="z"), "y ~ high", True),
        (mi(auxiliary="(z > 0)"), "y ~ 1", False),
        (ipw("(z > 0)"), "y ~ 1", False),
        (ipw("I(z / 2)"), "y ~ 1", True),
        (attrition("x", auxiliary="z"), "y ~ 1", False),
        (attrition("z"), "y ~ 1", True),
        (attrition("x", "not is_missing(y)", auxiliary="z"), "y ~ 1", False),
        (attrition("z", "not is_missing(y)"), "y ~ 1", True),
    ],
)
def test_a_variable_counts_only_as_far_as_the_method_uses_it(analysis, formula, established):
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(rng.normal(size=(20_000, 4)), columns=["x", "z", "w", "y"])
    frame["y"] += 2 * frame.z
    frame["came"] = (rng.random(len(frame)) < 1 / (1 + np.exp(0.8 * frame.z - 1))).astype(int)
    variables = NUMBERS | {"came": "binary", "high": {"type": "binary", "derive": "z > 0"}}
    dag = ["z -> y + came", "came -> missing(y)", "x"]
    truth = terms_of(prespec.run(graph_plan(dag, "cc", formula, variables), frame).analyses["a"])
    frame.loc[(frame.came == 0) | (rng.random(len(frame)) < 0.1), "y"] = np.nan
    entry = prespec.run(graph_plan(dag, analysis, formula, variables), frame).analyses["a"]
    error = max(abs(row["estimate"] - truth[term]["estimate"]) for term, row in terms_of(entry).items())
    assert (entry["assumption_check"] == "established") == established == (error < 0.04)
    assert established or entry["graph"]["add"] == ["z"] or entry["graph"]["add"] == ["came"]


def test_an_auxiliary_does_not_bring_back_the_rows_of_unknown_domain():
    dag = ["x + z -> y", "w -> y + missing(z)", "missing(y)"]
    assert not verdict(dag, fiml("w + z"), model={"domain": "z > 0"}).established


def test_nothing_is_established_while_the_graph_lacks_a_node():
    frame = pd.DataFrame({"y": [1, 2, None, 4, 3], "x": [1, None, 3, 5, 2], "z": 1, "w": 1})
    assert "lacks x" in verdict(["y", "missing(y)"]).explanation
    assert "lacks z" in verdict(["x -> y", "missing(y)"], fiml("z")).explanation
    assert not verdict(["x -> y"]).established
    assert verdict(["x -> y", "missing(y)"]).established
    assert "lacks missing(x)" in verdict(["x -> y", "missing(y)"], data=frame).explanation
    assert verdict(["x -> y -> missing(y)", "missing(x)"], data=frame.fillna({"y": 0})).established


@pytest.mark.parametrize(
    ("dag", "unmeasured", "words"),
    [
        (["x -> y", "y <- z <- y"], [], "circle"),
        (["x -> yy"], [], "Did you mean 'y'"),
        (["x <-> y"], [], "two-headed"),
        (["x ->"], [], "lacks a node"),
        (["x -> missing(u)"], ["u"], "'u' is not declared"),
        (["x -> y"], ["u"], "not in the graph"),
        ([], ["u"], "not in the graph"),
        (["x -> y"], ["x"], "so it is measured"),
        (["x => y"], [], "not a node"),
        ([" + ".join(["x"] * 200) + " -> " + " + ".join(["y"] * 200)], [], "limit"),
    ],
)
def test_a_faulty_graph_is_refused(dag, unmeasured, words):
    assert words in refusal_of(graph_plan(dag, unmeasured=unmeasured))


def test_validate_gives_verdicts_without_data_or_a_numeric_library(tmp_path):
    plan = write_plan(tmp_path, graph_plan(["x -> y -> missing(y)"]))
    assert "'a': not established. The path y → missing(y) is open." in cli("validate", plan, "--no-data").stderr
    code = (
        "import sys, prespec; assert prespec.validate(sys.argv[1], with_data=False)['a'].open_path;"
        "print(sorted({'numpy', 'scipy', 'pandas', 'jinja2'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, plan], text=True).strip() == "[]"
