"""The parser on a graph that it was not trained on, with an encoder that knows no words."""

import random

import numpy as np
import pytest
from library_graph import (
    AUTHOR_IDS,
    AUTHORS,
    BOOK_COUNT,
    PAGE_COUNTS,
    YEARS,
    ask_question,
    create_answerer,
    create_library_graph,
    encode_randomly,
    get_title,
)

from factpath import FactpathError
from factpath.graph.attributes.listing import AttributeReader
from factpath.questions import ranker
from factpath.questions.answer_table import format_answer
from factpath.questions.learning import adapt_parser
from factpath.questions.logic import forms
from factpath.questions.logic.description import describe_query
from factpath.questions.logic.execution import Executor
from factpath.questions.logic.sparql import compile_query
from factpath.questions.parser_factory import ParserFactory
from factpath.questions.storage import QuestionComponents
from factpath.questions.supervision import TrainingQuestion, matches_answers
from factpath.training import encoders


@pytest.fixture(scope="module", autouse=True)
def _replace_encoder():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(encoders, "encode_texts", encode_randomly)
        yield


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return create_library_graph(tmp_path_factory.mktemp("library"))


@pytest.fixture(scope="module")
def answerer(graph):
    return create_answerer(graph)


def create_factory(graph):
    return ParserFactory(graph, AttributeReader(graph, []))


def select_books(condition):
    return {f"b{book}" for book in range(BOOK_COUNT) if condition(book)}


@pytest.mark.parametrize(
    ("question", "expected_answers"),
    [
        ("Who wrote Volume Hx?", {"a1"}),
        ("which books were written by CHANDRA_RAO", {"b11", "b12", "b13"}),
        ("What did Chandra Roa write?", None),  # a word of under four letters is not corrected
        ("What did Chandar Rao write?", {"b11", "b12", "b13"}),
        ("Who mentors Chandra Rao?", {"a1"}),
        ("Whom does Chandra Rao mentor?", {"a3"}),
        ("Who is mentored by Chandra Rao?", {"a3"}),
        ("What is the birth place of the author of Volume Hx?", {"t1"}),
        ("Which region is the birth place of the author who wrote Volume Lx in?", {"r1"}),
        ("Which books by Ada Quill have the genre Poetry?", {"b0", "b3", "b6"}),
        ("Which books were written by Dara Okafor or Emil Novak?", select_books(lambda book: book >= 14)),
        ("Which books were not written by Ada Quill?", select_books(lambda book: book >= 7)),
        ("Which books have the same genre as Volume Ax?", select_books(lambda book: book and book % 3 == 0)),
        ("How many books did Bruno Sevigny write?", {"4"}),
        ("How many pages does Volume Bx have?", {"137"}),
        ("What is the total number of pages of the books written by Chandra Rao?", {str(sum(PAGE_COUNTS[11:14]))}),
        ("What are the average pages of the books written by Chandra Rao?", {str(sum(PAGE_COUNTS[11:14]) // 3)}),
        ("Which book has the most pages?", {f"b{np.argmax(PAGE_COUNTS)}"}),
        ("Which author wrote the most books?", {"a0"}),
        ("Which authors wrote more than three books?", {"a0", "a1"}),
        ("What is the oldest book written by Bruno Sévigny?", {"b7"}),
        ("Which books have at least 433 pages?", select_books(lambda book: PAGE_COUNTS[book] >= 433)),
        ("Which books have between 200 and 250 pages?", select_books(lambda book: 200 <= PAGE_COUNTS[book] <= 250)),
        ("Which books have more pages than Volume Jx?", select_books(lambda book: PAGE_COUNTS[book] > PAGE_COUNTS[9])),
        ("Which books were released after 2006?", select_books(lambda book: YEARS[book] > 2006)),
        ("Did Ada Quill write Volume Ax?", {"yes"}),
        ("Did Ada Quill write Volume Tx?", {"no"}),
        ("Does Ada Quill mentor Bruno Sévigny?", {"yes"}),
        ("Does Bruno Sévigny mentor Ada Quill?", {"no"}),
        ("Which region is Marlow in?", {"r0", "r1"}),
        ("Which books did Fen Zhao write?", set()),
    ],
)
def test_question_is_answered_exactly(answerer, question, expected_answers):
    assert ask_question(answerer, question) == expected_answers, answerer.answer_question(question).interpretation


@pytest.mark.parametrize(
    ("question", "unknown_word"),
    [
        ("Which famous books did Ada Quill write?", "famous"),
        ("Which films did Ada Quill write?", "films"),
        ("Who translated Volume Ax?", "translated"),
        ("What is the price of Volume Ax?", "price"),
        ("What is the heaviest book?", "heaviest"),
        ("Which author wrote the second most books?", "second"),
        ("Which books did Ada Quill write in Zembla?", "Zembla"),
        ("Who is the dentist of the author of Volume Ax?", "dentist"),
    ],
)
def test_question_with_an_unknown_word_is_declined_and_names_it(answerer, question, unknown_word):
    interpretation, result = answerer.answer_question(question)
    assert interpretation.is_declined
    assert not result.rows
    assert unknown_word in interpretation.unknown_words
    assert repr(unknown_word) in interpretation.reading


def test_declined_question_offers_a_reading_that_runs(answerer):
    [nearest, *_] = answerer.answer_question("Which famous books did Chandra Rao write?").interpretation.alternatives
    assert nearest["reading"] == "every book that is written by Chandra Rao"
    assert set(answerer.engine.query(nearest["sparql"])["answer"]) == {"b11", "b12", "b13"}


def test_random_word_sequences_are_answered_or_declined_without_an_error(answerer):
    words = """which how many is the of not or and same most more than between 3 1999 oldest total average books author
        wrote mentors pages genre Poetry Marlow by in 's where 哪些 的 最多 不 比 " } \\""".split()
    rng = random.Random(0)
    for _ in range(150):
        interpretation, result = answerer.answer_question(" ".join(rng.choices(words, k=rng.randint(1, 7))))
        assert bool(interpretation.sparql) != interpretation.is_declined
        assert not result.unknown_terms


def generate_form(rng, index, depth):
    """Return a random form, whose kinds need not fit."""
    steps = range(index.step_count)
    if not depth:
        entities = tuple(sorted(rng.sample(range(index.entity_count), rng.choice([1, 12]))))
        linked_entities = tuple(node for node in entities if index.degrees[node]) or (int(index.facts[0, 0]),)
        return rng.choice(
            [
                forms.Nodes(linked_entities),
                forms.Members(rng.randrange(len(index.types))),
                forms.Having(rng.choice(steps) & ~1),
            ]
        )
    base, other = generate_form(rng, index, depth - 1), generate_form(rng, index, rng.randrange(depth))
    entity_steps = [step for step in steps if not index.properties[step // 2].is_attribute]
    numeric_step = rng.choice([step for step in steps if index.is_numeric(step)])
    measure = rng.choice([forms.Measure((numeric_step,)), forms.Measure((rng.choice(entity_steps),), other)])
    return rng.choice(
        [
            forms.Join(rng.choice(entity_steps), base),
            forms.And(base, other),
            forms.Or(base, other),
            forms.Minus(base, other),
            forms.Extreme(base, measure, rng.random() < 0.5),
            forms.Compare(base, measure, rng.choice(["<", ">=", "="]), (float(rng.choice([1, 2, 248, 2000])),)),
            forms.Compare(base, measure, rng.choice(["<=", ">"]), other),
        ]
    )


def test_sparql_of_random_forms_equals_their_execution_in_memory(graph, answerer):
    index = create_factory(graph).index
    executor = Executor(index)
    rng = random.Random(0)
    nonempty_count = 0
    for _ in range(250):
        form = generate_form(rng, index, rng.randint(1, 3))
        query = rng.choice([form, form, forms.Count(form), forms.Exists(form)])
        rows = answerer.engine.execute_query(compile_query(query, index), predicted=False, include_proofs=False).rows
        answers = {format_answer(row, answerer.engine.view) for row in rows}
        assert matches_answers(executor.execute_query(query), answers, index), describe_query(query, index)
        nonempty_count += len(executor.find_nodes(form)) > 0
    assert nonempty_count > 80


def test_parser_learns_an_opaque_label_and_a_vague_adjective(graph, answerer):
    examples = [
        TrainingQuestion(f"Who illustrated {get_title(book)}?", frozenset([AUTHORS[(book + 1) % 6]]))
        for book in range(8)
    ]
    for author in range(5):
        books = select_books(lambda book: AUTHOR_IDS[book] == author and PAGE_COUNTS[book] > 362)  # noqa: B023
        examples.append(TrainingQuestion(f"Which hefty books did {AUTHORS[author]} write?", frozenset(books)))
    examples.append(
        TrainingQuestion("Which hefty books are there?", frozenset(select_books(lambda book: PAGE_COUNTS[book] > 362)))
    )
    adaptation = adapt_parser(create_factory(graph), examples, ranker.load_default_weights())
    stored_components = QuestionComponents.from_artifacts(QuestionComponents(None, adaptation).export_artifacts())
    trained_answerer = create_answerer(graph, stored_components)
    for question, expected_answers in [
        ("Who illustrated Volume Tx?", {"a2"}),
        ("How many hefty books were written by Bruno Sévigny?", {"3"}),
    ]:
        assert ask_question(answerer, question) is None
        assert ask_question(trained_answerer, question) == expected_answers
    assert ask_question(trained_answerer, "Who wrote Volume Hx?") == {"a1"}
    assert ask_question(trained_answerer, "Who translated Volume Hx?") is None


def test_training_questions_about_another_graph_are_refused(graph):
    with pytest.raises(FactpathError, match="No training question"):
        adapt_parser(create_factory(graph), [TrainingQuestion("Who rules Zembla?", frozenset(["Charles"]))], {})
