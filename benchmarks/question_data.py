"""The graphs and questions on which the parser's ranker is trained and measured."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import company_questions
import pandas as pd
from generated_questions import SampleFacts, generate_questions
from real_data import get_data_path, load_rows

from factpath.graph.graph import Graph
from factpath.io.graphs.files import read_graph
from factpath.questions.supervision import TrainingQuestion

SAMPLE_DIRECTORY = Path(__file__).parents[1] / "data/01_raw/sample"
SPIDER_DATABASES = ["concert_singer", "course_teach", "museum_visit", "network_1", "pets_1", "tvshow", "world_1"]


class QuestionSuite(NamedTuple):
    name: str
    group: str  # a suite is measured with a ranker that was trained on no suite of its group
    graph: Graph
    questions: list[TrainingQuestion]  # `answers` is None if the question must be declined


def load_suites(*, is_test: bool) -> Iterator[QuestionSuite]:
    """Yield the test or the training suites. Spider has one split, which is both."""
    graph = _load_graph("queries/geoquery/facts.tsv.gz", "queries/geoquery/nodes.tsv.gz")
    for name, file, stride in (("GeoQuery", "questions", 2), ("GeoQuery, Chinese", "questions.zh", 3)):
        questions = load_geoquery_questions(file, "test" if is_test else "train")
        yield QuestionSuite(name, "geoquery", graph, questions if is_test else questions[::stride])
    for database in SPIDER_DATABASES:
        graph = _load_graph(f"queries/spider/{database}/facts.tsv.gz", f"queries/spider/{database}/nodes.tsv.gz")
        rows = load_rows(f"queries/spider/{database}/questions.tsv.gz")[1:]
        yield QuestionSuite(f"Spider, {database}", database, graph, [_parse_row(*row[:2]) for row in rows])
    graph = _load_graph("queries/metaqa/facts.tsv.gz")
    for hops in (1, 2, 3):
        rows = load_rows(f"queries/metaqa/{hops}hop-{'test' if is_test else 'dev'}.tsv.gz")[1 : None if is_test else 81]
        questions = [_parse_row(re.sub(r"[][]", "", question), answers) for question, answers, _ in rows]
        yield QuestionSuite(f"MetaQA, {hops} hops", "metaqa", graph, questions)
    hops = 2 if is_test else 3
    rows = load_rows(f"questions/pathquestion/PQ-{hops}H.txt.gz")[:: 1 if is_test else 35]
    questions = [_parse_row(row[0], row[1].partition("(")[2].rstrip(")").replace("/", "|")) for row in rows]
    graph = _load_graph(f"questions/pathquestion/{hops}H-kb.txt")
    yield QuestionSuite(f"PathQuestion, {hops} steps", "pathquestion", graph, questions)
    graph = read_graph(SAMPLE_DIRECTORY / "facts.tsv", node_paths=[SAMPLE_DIRECTORY / "nodes.tsv"]).graph
    yield QuestionSuite("Sample", "sample", graph, list(_load_sample_questions(graph, is_test=is_test)))
    if not is_test:
        yield QuestionSuite("Sample, generated", "sample", graph, list(generate_questions(graph)))
        employees = company_questions.create_employees()
        questions = list(company_questions.list_questions(employees))
        yield QuestionSuite("Company", "company", company_questions.create_graph(employees), questions)


def load_geoquery_questions(file: str, split: str) -> list[TrainingQuestion]:
    return [_parse_row(*row[:2]) for row in load_rows(f"queries/geoquery/{file}.tsv.gz") if row[3] == split]


def _load_graph(facts: str, *nodes: str) -> Graph:
    return read_graph(get_data_path(facts), node_paths=list(map(get_data_path, nodes))).graph


def _parse_row(question: str, answers: str) -> TrainingQuestion:
    return TrainingQuestion(question, frozenset(filter(None, answers.split("|"))))


def _load_sample_questions(graph: Graph, *, is_test: bool) -> Iterator[TrainingQuestion]:
    facts = SampleFacts(graph)
    path = Path(__file__).with_name("sample_questions") / ("test.tsv" if is_test else "tuning.tsv")
    for question, subject, relations in pd.read_csv(path, sep="\t", keep_default_na=False).itertuples(index=False):
        entities = {subject}
        for relation in filter(None, relations.split(">")):
            entities = facts.follow_relation(entities, relation)
        if subject or not re.search("(?i)population|many people|人口|多少人", question):  # the sample has these now
            yield TrainingQuestion(question, frozenset(entities) if subject else None)
