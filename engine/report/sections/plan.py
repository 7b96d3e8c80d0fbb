"""Step 1: what was planned and assumed. What only the author can say is quoted, or marked as not provided."""

from collections.abc import Iterator, Mapping

from prespec.engine.report import digits
from prespec.engine.report.blocks import Block, Bullets, Column, Diagram, Facts, Paragraph, Table, Vertex
from prespec.engine.report.document import Section
from prespec.engine.report.sections.reading import NOT_PROVIDED, Entry, Reading
from prespec.engine.report.sentences import capitalised
from prespec.spec_schema.graph import Graph, subject_of
from prespec.spec_schema.problems import listed

MOST_NODES_DRAWN = 30
MOST_ARROWS_DRAWN = 90
MOST_ARROWS_UNLISTED = 25

_MECHANISMS = {
    "mcar": "Missing completely at random (MCAR).",
    "mar": "Missing at random (MAR), given the observed data.",
    "mnar": "Missing not at random (MNAR).",
}


def plan_section(reading: Reading) -> Section:
    assumptions = reading.plan.get("assumptions", {})
    stated = [
        ("Mechanism", _MECHANISMS.get(assumptions.get("mechanism"), NOT_PROVIDED)),
        ("Justification", assumptions.get("justification", NOT_PROVIDED)),
    ]
    verdicts = {reading.title(name): entry["graph"] for name, entry in reading.analyses.items()}
    graph = graph_blocks(reading, verdicts)
    parts = [
        Section("Question and models", list(_question(reading))),
        Section("Assumptions", [Facts(stated + [("Missingness graph", NOT_PROVIDED)] * (not graph)), *graph]),
        Section(
            "Analyses and deviations", [_analyses(reading), Paragraph(lock_state(reading)), *change_tables(reading)]
        ),
    ]
    return Section("1. The plan", sections=parts)


def _question(reading: Reading) -> Iterator[Block]:
    yield Facts(
        [("Question", reading.plan["report"].get("question", NOT_PROVIDED)), ("Sampling design", _design(reading))]
    )
    weighted = " with a weight above zero" * bool(reading.record.get("data", {}).get("zero_weight_rows"))
    for name, model in reading.models.items():
        rows = f"Rows{weighted} where {model['domain']}." if model["domain"] else f"All rows{weighted}."
        yield Facts(
            [
                (f"Model '{name}'" if len(reading.models) > 1 else "Model", f"A{model['words'][1:]}."),
                ("Estimand", model.get("estimand", NOT_PROVIDED)),
                ("Analysis population", rows),
            ]
        )


def _design(reading: Reading) -> str:
    design = reading.plan.get("design", {})
    words = {"weights": "sampling weights", "strata": "strata", "cluster": "clusters", "fpc": "population counts"}
    given = {
        text: [design[key]] if isinstance(design[key], str) else design[key]
        for key, text in words.items()
        if design.get(key)
    }
    parts = [f"{text} ({', then '.join(columns)})" for text, columns in given.items()]
    if replicates := design.get("replicates"):
        parts.append(f"{len(replicates['columns'])} sets of replicate weights ({replicates['type']})")
    return f"{capitalised(listed(parts))}." if parts else "None: rows are taken to be independent and equally weighted."


def graph_blocks(reading: Reading, verdicts: Mapping[str, Entry | None]) -> list[Block]:
    """The graph, and what it implies for each analysis. One that is too large to draw, or to follow, is listed."""
    assumptions = reading.plan.get("assumptions", {})
    if not assumptions.get("dag"):
        return []
    graph = Graph.parse(assumptions["dag"])
    vertices = {node: _vertex(reading, node, assumptions["unmeasured"]) for node in graph.parents}
    causes = {
        vertices[n].label: [vertices[c].label for c in parents] for n, parents in graph.parents.items() if parents
    }
    listing = Table(
        "The arrows of the assumed missingness graph.",
        [Column("Effect"), Column("Direct causes")],
        [(e, "; ".join(c)) for e, c in causes.items()],
    )
    shown: list[Block] = [listing]
    if len(vertices) <= MOST_NODES_DRAWN and len(graph.arrows) <= MOST_ARROWS_DRAWN:
        caption = (
            "The assumed missingness graph. Arrows run from cause to effect; a shaded box is whether a value is missing"
        )
        caption += ", and a dashed one is unmeasured." if assumptions["unmeasured"] else "."
        alt = "Directed graph. " + " ".join(
            f"Arrows lead to {effect} from {listed(c)}." for effect, c in causes.items()
        )
        place = {node: index for index, node in enumerate(vertices)}
        picture = Diagram(caption, alt, list(vertices.values()), [(place[a], place[b]) for a, b in graph.arrows])
        shown = [picture, listing] if len(graph.arrows) > MOST_ARROWS_UNLISTED else [picture]
    rows = [
        (title, validity(verdict), verdict["explanation"])
        if verdict
        else (title, "Not judged", "The method does not rest on a condition that the graph can show.")
        for title, verdict in verdicts.items()
    ]
    note = (
        "Judged by d-separation, if the graph and each method's models are right. The conditions are sufficient, not "
        "necessary: 'not established' does not prove bias. The data cannot confirm the graph."
    )
    columns = [Column("Analysis"), Column("Validity"), Column("Why")]
    return [*shown, Table("What the graph implies for each analysis.", columns, rows, note)]


def validity(verdict: Entry) -> str:
    if not verdict["established"]:
        return "Not established"
    return "Established (coefficients only)" if verdict["open_path"] else "Established"


def _vertex(reading: Reading, node: str, unmeasured: list[str]) -> Vertex:
    if subject := subject_of(node):
        return Vertex(f"missing: {reading.label(subject)}", "shaded")
    return Vertex(node.replace("_", " "), "dashed") if node in unmeasured else Vertex(reading.label(node))


def _analyses(reading: Reading) -> Table:
    planned, several = reading.plan["analyses"], len(reading.plan["models"]) > 1
    titles = {name: reading.title(name) for name in reading.analyses}
    titles |= {name: f"'{name}', not run" for name in reading.record["left_out"]}
    rows = [
        (
            title,
            *[planned[name].get("model", digits.NOTHING)] * several,
            planned[name]["role"].capitalize(),
            timing(reading.analyses.get(name, {})),
            planned[name].get("rationale", NOT_PROVIDED),
        )
        for name, title in titles.items()
    ]
    columns = ["Analysis", *["Model"] * several, "Role", "Standing", "Rationale"]
    return Table("The analyses in the plan.", list(map(Column, columns)), rows)


def timing(entry: Entry) -> str:
    if entry.get("post_hoc") is None:
        return "Not locked" if entry else digits.NOTHING
    if entry["post_hoc"]:
        return "Post hoc"
    return f"Pre-specified, amended in version {entry['amended_in']}" if entry.get("amended_in") else "Pre-specified"


def lock_state(reading: Reading) -> str:
    if not (lock := reading.record.get("lock")):
        return "The plan was not locked, so nothing shows that it was fixed before the data were seen."
    first, *amendments = lock["history"]
    text = f"The plan was locked on {first['date'][:10]}"
    if amendments:
        times = "once" if len(amendments) == 1 else f"{len(amendments)} times"
        text += f" and amended {times}, last on {lock['date'][:10]}"
    if deviations := reading.record["deviations"]:
        return f"{text}. This run departs from it in {digits.counted(len(deviations), 'way')}."
    return f"{text}. This run follows it."


def change_tables(reading: Reading) -> Iterator[Block]:
    amendments = (reading.record.get("lock") or {}).get("history", ())[1:]
    yield Table(
        "Amendments to the locked plan.",
        [Column("Version"), Column("Date"), Column("Changes"), Column("Reason")],
        [(str(a["version"]), a["date"][:10], " ".join(a["changes"]), a["reason"] or NOT_PROVIDED) for a in amendments],
    )
    yield Table(
        "Deviations from the locked plan.",
        [Column("Change"), Column("Reason"), Column("Makes post hoc")],
        [
            (d["text"], d["reason"] or NOT_PROVIDED, ", ".join(d["post_hoc"]) or "None")
            for d in reading.record["deviations"] or ()
        ],
    )
    yield Bullets([entry["fallback"]["text"] for entry in reading.analyses.values() if entry.get("fallback")])
