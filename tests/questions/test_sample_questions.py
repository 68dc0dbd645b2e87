"""Questions about the bundled sample, with the real encoders. They are skipped without FACTPATH_TEST_ENCODER."""

import re

import numpy as np
import pandas as pd
import pytest
from corpora import SAMPLE_DIRECTORY, get_env_or_skip
from library_graph import ask_question, create_answerer

from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.files import read_graph


@pytest.fixture(scope="module")
def graph():
    get_env_or_skip("FACTPATH_TEST_ENCODER")
    return read_graph(SAMPLE_DIRECTORY / "facts.tsv", node_paths=[SAMPLE_DIRECTORY / "nodes.tsv"]).graph


@pytest.fixture(scope="module")
def answerer(graph):
    return create_answerer(graph)


@pytest.fixture(scope="module")
def find_countries(graph):
    facts = graph.decode_facts(graph.facts).query("head.str.startswith('country:')")
    return lambda relation, tail: set(facts.loc[(facts["relation"] == relation) & (facts["tail"] == tail), "head"])


@pytest.mark.parametrize("question", ["Which countries do not use the euro?", "哪些国家不使用欧元？"])
def test_negation_gives_the_other_countries(graph, answerer, find_countries, question):
    countries = set(graph.entities[graph.nodes["type"] == "country"])
    assert ask_question(answerer, question) == countries - find_countries("uses currency", "currency:EUR")


def test_both_conditions_apply(answerer, find_countries):
    expected_answers = find_countries("borders", "country:DE") & find_countries("uses currency", "currency:EUR")
    assert len(expected_answers) == 4
    assert ask_question(answerer, "Which countries border Germany and use the euro?") == expected_answers


def test_type_word_restricts_a_list_and_a_count(answerer, find_countries):
    assert ask_question(answerer, "Which countries are in South America?") == find_countries(
        "in continent", "continent:SA"
    )
    expected_count = str(len(find_countries("in continent", "continent:AF")))
    assert ask_question(answerer, "How many countries are in Africa?") == {expected_count}
    assert ask_question(answerer, "非洲有多少个国家？") == {expected_count}


@pytest.mark.parametrize(
    ("question", "expected_answers"),
    [
        ("Is Sydney the capital of Australia?", {"no"}),
        ("Is Canberra the capital of Australia?", {"yes"}),
        ("悉尼是澳大利亚的首都吗？", {"no"}),
        ("What is the largest city in Australia?", {"city:2147714"}),
        ("澳大利亚最大的城市是哪个？", {"city:2147714"}),
        ("What is the currency of the country that Munich is in?", {"currency:EUR"}),
        ("智利的邻国有哪些？", {"country:AR", "country:BO", "country:PE"}),
        ("What sea borders Germany?", None),
        ("Who is the mayor of the capital of France?", None),
        ("What is the GDP of Peru?", None),
        ("Which countries export to Germany?", None),
        ("德国有哪些河流？", None),
    ],
)
def test_question_is_answered_or_declined(answerer, question, expected_answers):
    assert ask_question(answerer, question) == expected_answers


def test_namesakes_are_told_apart(graph):
    facts = graph.encode_facts(pd.DataFrame([("city:3625549", "in country", "country:VE")], columns=FACT_COLUMNS))
    answerer = create_answerer(graph.with_facts(np.concatenate([graph.facts, facts])))  # the sample leaves it out
    interpretation, result = answerer.answer_question("Which country is Valencia in?")
    facts = {(fact.head, fact.tail) for row in result.rows for fact in row.proof}
    assert facts == {("city:2509954", "country:ES"), ("city:3625549", "country:VE")}
    assert re.search("city:2509954, .*Spain.*; city:3625549, .*Venezuela", interpretation.reading)
