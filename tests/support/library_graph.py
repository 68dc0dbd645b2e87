"""A small graph of books, on which the question parser was not trained, and an encoder that needs no download."""

import zlib
from pathlib import Path

import numpy as np
from graphs import write_facts

from factpath.graph.attributes.listing import AttributeReader
from factpath.graph.graph import Graph
from factpath.io.graphs.files import read_graph
from factpath.query.engine import QueryEngine
from factpath.questions.answer_table import format_answer
from factpath.questions.answering import QuestionAnswerer
from factpath.questions.storage import QuestionComponents

AUTHORS = ["Ada Quill", "Bruno Sévigny", "Chandra Rao", "Dara Okafor", "Emil Novak", "Fen Zhao"]
TOWNS = ["Marlow", "Tervik", "Oskery", "Marlow"]
BOOK_COUNT = 20
PAGE_COUNTS = [100 + (37 * book) % 400 for book in range(BOOK_COUNT)]
YEARS = [1990 + book for book in range(BOOK_COUNT)]
AUTHOR_IDS = [0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4]


def get_title(book: int) -> str:
    return f"Volume {'ABCDEFGHIJKLMNOPQRST'[book]}x"


def create_library_graph(directory: Path) -> Graph:
    facts = [(f"b{book}", "written_by", f"a{author}") for book, author in enumerate(AUTHOR_IDS)]
    facts += [(f"b{book}", "genre", ("Poetry", "Satire", "Memoir")[book % 3]) for book in range(BOOK_COUNT)]
    facts += [(f"b{book}", "R17", f"a{(book + 1) % 6}") for book in range(BOOK_COUNT)]
    facts += [(f"b{book}", "shelf", str(1 + book % 4)) for book in range(BOOK_COUNT)]
    facts += [(f"a{author}", "birthPlace", f"t{author % 4}") for author in range(6)]
    facts += [(f"a{author}", "mentors", f"a{author + 1}") for author in range(5)]
    facts += [(f"t{town}", "located in", f"r{town // 2}") for town in range(4)]
    nodes = [("id", "name", "type", "pages", "release date")]
    nodes += [
        (f"b{book}", get_title(book), "book", str(PAGE_COUNTS[book]), f"{YEARS[book]}-12-31")
        for book in range(BOOK_COUNT)
    ]
    for prefix, type_name, names in [
        ("a", "author", AUTHORS),
        ("t", "town", TOWNS),
        ("r", "region", ["Norvia", "Sudland"]),
    ]:
        nodes += [(f"{prefix}{index}", name, type_name, "", "") for index, name in enumerate(names)]
    facts_path = write_facts(directory / "facts.tsv", facts)
    return read_graph(facts_path, node_paths=[write_facts(directory / "nodes.tsv", nodes)]).graph


def encode_randomly(model_name, texts, *, progress_label=""):
    """Return unrelated unit vectors, so that only spelling and the lexicon link a word."""
    vectors = np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=2048) for text in texts])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def create_answerer(graph: Graph, components: QuestionComponents | None = None) -> QuestionAnswerer:
    reader = AttributeReader(graph, [])
    return QuestionAnswerer(QueryEngine(graph, attribute_reader=reader), reader, components or QuestionComponents())


def ask_question(answerer: QuestionAnswerer, question: str) -> set[str] | None:
    """Return the answers, or None if the question is declined."""
    interpretation, result = answerer.answer_question(question)
    return None if interpretation.is_declined else {format_answer(row, answerer.engine.view) for row in result.rows}
