import random

import pandas as pd
import pytest
from commands import invoke_command
from inputs import list_facts, parse_hints, read_fact_list, write_files

from factpath import FactpathError
from factpath.io.graphs.files import read_graph
from factpath.io.graphs.user_columns import read_fact_file


def make_facts(head_prefix="town", tail_prefix="town", relations=("road", "rail", "ferry"), seed=0):
    generator = random.Random(seed)
    labels = [f"{head_prefix}{generator.randrange(20)} {tail_prefix}{generator.randrange(20)}" for _ in range(60)]
    return sorted({(pair.split()[0], generator.choice(relations), pair.split()[1]) for pair in labels})


def format_rows(template, facts):
    return "".join(template.format(h=head, r=relation, t=tail) + "\n" for head, relation, tail in facts)


def remove_relations(facts):
    return sorted({(head, "related_to", tail) for head, _, tail in facts})


FACTS = make_facts()
LOCATIONS = [("bonn", "located_in", "germany"), ("lyon", "located_in", "france"), ("rome", "capital_of", "italy")]
BIPARTITE_FACTS = make_facts("drug", "illness", ["cure", "harm"])


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("", "{h}\t{t}\t{r}"),
        ("", "{r},{h},{t}"),
        ("", "{h} {t} {r} 1"),
        ("", "({h}, {r}, {t}),"),
        ("Here are the triples:\n```", "1. ('{h}', '{r}', \"{t}\")"),
        ("", '"({h}","{r}","{t})"'),
        ("", "- [{h}; {r}; {t}]"),
        ("", "<{h}, {r}, {t}>"),
        ("", "[({h}, {r}, {t}), ({h}, {r}, {t})]"),
        ("n,r,m", '{h},"[:{r} {{since: 1, km: 2}}]",{t}'),
        ("item,itemLabel,wd,other,otherLabel", "{h},A,{r},{t},B"),
        ("", "（{h}，{r}，{t}）"),
        ("b.name,type(r),a.name", "{t},{r},{h}"),
        ("origin,destination town,relation", "{h},{t},{r}"),
        ("p.name,r.since,q.age,q.name,type(r)", "{h},1999,5,{t},{r}"),
        ("elementId(a), type(e), elementId(b)", '"{h}", "{r}", "{t}"'),
        ("?s;?p;?o", "<{h}>;<{r}>;<{t}>"),
        ("Source,Target,Type,Kind,Label", "{h},{t},Undirected,{r},x"),
        ("Source,Target,Type,Kind,Label", "{h},{t},directed,,{r}"),
        ("subject,predicate,object,relation", "{h},{r},{t},RO:1"),
        ("head,relation,tail,label", "{h},{r},{t},"),
    ],
)
def test_facts_are_found_without_an_option(tmp_path, header, template):
    assert read_fact_list(write_files(tmp_path, {"g.txt": f"{header}\n{format_rows(template, FACTS)}"})) == FACTS


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("", "{h} {t} 0.5"),
        ("", "{h};{t};3"),
        ("", "{h} {t}"),
        ("# Nodes: 20\n# FromNodeId\tToNodeId", "{h}\t{t}"),
        ("person,friend,weight", "{h},{t},1"),
        ("from,to", "{h},{t}"),
        ("Source,Target,Type,Id,Label,Weight", "{h},{t},Directed,1,,1.0"),
        ("source,target,description", "{h},{t},{r}"),
        (":START_ID,role,:END_ID", "{h},{r},{t}"),
    ],
)
def test_edges_without_a_relation_are_one_relation(tmp_path, caplog, header, template):
    path = write_files(tmp_path, {"g.txt": f"{header}\n{format_rows(template, FACTS)}"})
    assert read_fact_list(path) == remove_relations(FACTS)
    assert "every edge is related_to" in caplog.text
    assert len(read_fact_file(path).facts) == len(FACTS)


@pytest.mark.parametrize(
    "facts",
    [
        BIPARTITE_FACTS,
        [(head, relation, str(index / 2)) for index, (head, relation, _) in enumerate(FACTS)],
        [(f"n{index % 4}", f"r{index}", f"n{index % 3}") for index in range(40)],
        [("Paris", f"r{index}", f"v{index % 5}") for index in range(40)],
        [(f"p{index}", f"likes {index % 12}", "yes") for index in range(40)],
        [(name, f"field{index}", f"{name}{index}") for name in ("Athens", "Naples") for index in range(20)],
        [('(:A {x: "1"})', "r", '(:B {x: "2"})')],
        [("(a) b", "r", "c (d)"), ("(e)", "r", "(f)")],
        [("head", "near", "tail"), *FACTS, ("tail", "near", "head")],
        *(make_facts("", "", "012", seed) for seed in range(3)),
    ],
)
def test_the_default_order_stays_where_nothing_contradicts_it(tmp_path, facts):
    assert read_fact_list(write_files(tmp_path, {"g.csv": format_rows("{h},{r},{t}", facts)})) == sorted(facts)


@pytest.mark.parametrize(
    ("header", "template", "facts", "expected"),
    [
        ("", "{h},{t},{r}", BIPARTITE_FACTS, BIPARTITE_FACTS),
        ("", "{h} {t} {r}", make_facts("", "", "012"), make_facts("", "", "012")),
        ("", "{h} {t} 7", make_facts("", ""), remove_relations(make_facts("", ""))),
        ("", "{h},{t},{r}", LOCATIONS, LOCATIONS),
        ("", "{h},{t}", BIPARTITE_FACTS, remove_relations(BIPARTITE_FACTS)),
        ("", "{h},{t},4.5", BIPARTITE_FACTS, remove_relations(BIPARTITE_FACTS)),
        ("", "{h},{t},{r},0.5,web", FACTS, FACTS),
        ("person,friend", "{h},{t}", FACTS, remove_relations(FACTS)),
        ("source,target,means of travel,km", "{h},{t},{r},5", FACTS, FACTS),
        ('id,"From, town",via $x,`To`,cost', "1,{h},{r},{t},5", FACTS, FACTS),
    ],
)
def test_an_unclear_table_is_refused_with_options_that_work(tmp_path, header, template, facts, expected):
    path = write_files(tmp_path, {"g.csv": f"{header}\n{format_rows(template, facts)}"})
    with pytest.raises(FactpathError) as raised:
        read_graph(path)
    hints = parse_hints(raised.value)
    assert all(invoke_command("inspect", path, *hint, "--json")["facts"] for hint in hints)
    assert expected in [read_fact_list(path, columns=columns.split(",")) for _, columns in hints]


def test_hints_in_warnings_work(tmp_path, caplog):
    path = write_files(tmp_path, {"g.csv": ":START_ID,role,:END_ID\n" + format_rows("{h},{r},{t}", FACTS)})
    read_graph(path)
    [hint] = parse_hints(caplog.messages[0])
    assert invoke_command("inspect", path, *hint, "--json")["relations"] == 3


def test_a_named_table_with_the_relation_in_the_middle_needs_no_option(tmp_path):
    content = pd.DataFrame(FACTS, columns=["drug", "action", "disease"]).to_parquet()
    assert read_fact_list(write_files(tmp_path, {"g.parquet": content})) == FACTS


def test_small_splits_follow_the_order_of_the_training_facts(tmp_path):
    contents = {"train.txt": format_rows("{h}\t{t}\t{r}", FACTS), "test.txt": "a\tb\troad\t1\nb\ta\troad\t-1\n"}
    files = read_graph(write_files(tmp_path, contents))
    assert list_facts(files.graph) == [("a", "road", "b"), *FACTS]
    assert files.false_facts["test"].to_numpy().tolist() == [["b", "road", "a"]]


@pytest.mark.parametrize(("true_label", "false_label"), [("TRUE", "FALSE"), ("1", "0"), ("1.0", "-1.0"), ("", "no")])
def test_rows_labelled_false_are_false_facts(tmp_path, true_label, false_label):
    content = f"head,relation,tail,label\na,r,b,{true_label}\nb,r,a,{false_label}\n"
    files = read_graph(write_files(tmp_path, {"g.csv": content}))
    assert (list_facts(files.graph), len(files.false_facts["valid"])) == ([("a", "r", "b")], 1)


def test_a_label_that_is_no_truth_value_among_truth_values_is_an_error(tmp_path):
    with pytest.raises(FactpathError, match="line 4: the label is neither"):
        read_graph(write_files(tmp_path, {"g.csv": "h,r,t,label\na,r,b,true\nb,r,a,false\nb,r,c,maybe\n"}))


@pytest.mark.parametrize("separator", ["\t", " "])
def test_a_sif_line_has_any_number_of_targets(tmp_path, separator):
    path = write_files(tmp_path, {"g.sif": "lone\nalone\na pp b c\nb pd c\n".replace(" ", separator)})
    assert read_fact_list(path) == [("a", "pp", "b"), ("a", "pp", "c"), ("b", "pd", "c")]


def test_kgtk_labels_are_names_and_qualifiers_are_no_facts(tmp_path):
    rows = ["id node1 label node2", "E1 Q1 P1 Q2", "E2 E1 P2 Q3", "E3 Q1 label 'Reiher'@de", r"E4 Q1 label 'o\'k'@en"]
    graph = read_graph(write_files(tmp_path, {"g.tsv": "\n".join(rows).replace(" ", "\t")})).graph
    assert (list_facts(graph), graph.nodes.loc["Q1"].tolist()) == ([("Q1", "P1", "Q2")], ["o'k", "Reiher", "", ""])
