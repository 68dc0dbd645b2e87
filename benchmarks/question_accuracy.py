"""Measure question answering: python benchmarks/question_accuracy.py [--write-weights] [--run DIR] [SUITE_PREFIX ...]

Each test suite is answered with a ranker that was trained on the other graphs alone. Its queries run in the query
engine, over known facts. With --run, the suites are instead asked through `factpath.load(DIR).ask`, with the shipped
ranker. --write-weights first trains that ranker on all training suites.

An answer is right if its identifiers, or its names, are exactly the expected set. Declining is right only for a
question that has no answer in the graph's vocabulary.
"""

import argparse
import json
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd
from question_data import QuestionSuite, load_geoquery_questions, load_suites

import factpath
from factpath.graph.attributes.listing import AttributeReader
from factpath.graph.graph import Graph
from factpath.query.engine import QueryEngine
from factpath.questions import ranker
from factpath.questions.answer_table import format_answer
from factpath.questions.answering import QuestionAnswerer
from factpath.questions.learning import adapt_parser
from factpath.questions.logic import forms
from factpath.questions.parser_factory import ParserFactory
from factpath.questions.parsing.parser import Parse
from factpath.questions.storage import Adaptation, QuestionComponents
from factpath.questions.supervision import TrainingQuestion, are_equal_sets, matches_answers
from factpath.questions.vocabulary import Vocabulary

ABLATED_RELATIONS = 4
QUESTIONS_PER_ABLATION = 8


def create_factory(graph: Graph) -> ParserFactory:
    return ParserFactory(graph, AttributeReader(graph, []))


def label_parse(parse: Parse, question: TrainingQuestion, factory: ParserFactory) -> list[bool]:
    return [
        question.answers is not None and matches_answers(candidate.denotation, question.answers, factory.index)
        for candidate in parse.candidates
    ]


def parse_suite(suite: QuestionSuite) -> Iterator[tuple[TrainingQuestion, Parse, list[bool], ParserFactory]]:
    """Parse each question. Then parse some again without a relation that they need, so that they have no answer."""
    factory = create_factory(suite.graph)
    questions_by_relation: dict[int, list[TrainingQuestion]] = {}
    for question in suite.questions:
        parse = factory.parse_question(question.question)
        labels = label_parse(parse, question, factory)
        yield question, parse, labels, factory
        if any(labels) and question.answers and question.answers.isdisjoint({"0", "no"}):
            subforms = forms.iterate_subforms(parse.candidates[labels.index(True)].query)
            for relation in {form.step // 2 for form in subforms if isinstance(form, forms.Join)}:
                questions_by_relation.setdefault(relation, []).append(question)
    relations = [relation for relation in sorted(questions_by_relation) if relation < len(suite.graph.relations)]
    for relation in sorted(relations, key=lambda key: -len(questions_by_relation[key]))[:ABLATED_RELATIONS]:
        facts = suite.graph.facts[suite.graph.facts[:, 1] != relation]
        facts = facts - np.outer(facts[:, 1] > relation, [0, 1, 0])
        factory = create_factory(replace(suite.graph, relations=suite.graph.relations.delete(relation), facts=facts))
        questions = questions_by_relation[relation]
        for question in questions[:: max(len(questions) // QUESTIONS_PER_ABLATION, 3)][:QUESTIONS_PER_ABLATION]:
            parse = factory.parse_question(question.question)
            yield question._replace(relation=relation), parse, label_parse(parse, question, factory), factory


def fit_ranker(examples: list[tuple[str, ranker.Example]], *, excluded_group: str = "") -> dict[str, float]:
    kept_examples = [example for group, example in examples if group != excluded_group]
    return ranker.fit_weights(kept_examples, ranker.INITIAL_WEIGHTS, include_lexical=False)


def judge_answer(question: TrainingQuestion, answers: list[str], names: list[str], *, is_declined: bool) -> str:
    if is_declined:
        return "right" if question.answers is None else "declined"
    is_right = question.answers is not None and any(
        are_equal_sets(texts, question.answers) for texts in (answers, names)
    )
    return "right" if is_right else "wrong"


def measure_suite(suite: QuestionSuite, adaptation: Adaptation) -> Counter[str]:
    reader = AttributeReader(suite.graph, [])
    engine = QueryEngine(suite.graph, attribute_reader=reader)
    answerer = QuestionAnswerer(engine, reader, QuestionComponents(adaptation=adaptation))
    names = dict(zip(suite.graph.entities, suite.graph.names, strict=True))
    outcomes: Counter[str] = Counter()
    for question in suite.questions:
        interpretation, result = answerer.answer_question(question.question)
        answers = [format_answer(row, engine.view) for row in result.rows]
        answer_names = [names.get(answer, answer) for answer in answers]
        outcomes[judge_answer(question, answers, answer_names, is_declined=interpretation.is_declined)] += 1
    return outcomes


def measure_run(suite: QuestionSuite, directory: Path) -> Counter[str]:
    model = factpath.load(directory)
    outcomes: Counter[str] = Counter()
    for question in suite.questions:
        table = model.ask(question.question)
        known = table[table["origin"] == "graph"]
        outcomes["with predicted rows"] += len(known) < len(table)
        answers = known["answer"].tolist()
        outcomes[
            judge_answer(question, answers, known["answer_name"].tolist(), is_declined=table.attrs["is_declined"])
        ] += 1
    return outcomes


def measure_left_out(
    suites: list[QuestionSuite], examples: list[tuple[str, ranker.Example]]
) -> Iterator[tuple[str, Counter[str]]]:
    spider_outcomes: Counter[str] = Counter()
    for suite in suites:
        weights = fit_ranker(examples, excluded_group=suite.group)
        outcomes = measure_suite(suite, Adaptation(Vocabulary(), weights))
        yield suite.name, outcomes
        if suite.name.startswith("Spider"):
            spider_outcomes += outcomes
        if suite.name == "GeoQuery":
            adaptation = adapt_parser(
                create_factory(suite.graph), load_geoquery_questions("questions", "train"), weights
            )
            yield "GeoQuery, with --questions", measure_suite(suite, adaptation)
    if spider_outcomes:
        yield "Spider", spider_outcomes


def print_outcomes(name: str, outcomes: Counter[str]) -> None:
    counts = pd.Series(outcomes).reindex(["right", "wrong", "declined"], fill_value=0)
    shares = ", ".join(f"{outcome} {count} ({count / counts.sum():.1%})" for outcome, count in counts.items())
    predicted_count = outcomes["with predicted rows"]
    print(
        f"{name}: {shares} of {counts.sum()}" + f"; {predicted_count} have predicted rows" * bool(predicted_count),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write-weights", action="store_true")
    parser.add_argument("--run", type=Path)
    parser.add_argument("prefixes", nargs="*", default=[""])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    suites = (suite for suite in load_suites(is_test=True) if suite.name.startswith(tuple(arguments.prefixes)))
    if arguments.run:
        for suite in suites:
            print_outcomes(suite.name, measure_run(suite, arguments.run))
        return
    examples = [
        (suite.group, ranker.Example(parse.candidates, labels))
        for suite in load_suites(is_test=False)
        for _, parse, labels, _ in parse_suite(suite)
    ]
    if arguments.write_weights:
        path = Path(str(resources.files("factpath.questions").joinpath(ranker.WEIGHTS_FILE)))
        path.write_text(json.dumps(fit_ranker(examples), indent=0) + "\n")
    for name, outcomes in measure_left_out(list(suites), examples):
        print_outcomes(name, outcomes)


if __name__ == "__main__":
    main()
