"""Evaluate passage search on XQuAD and Re-DocRED.

    python benchmarks/retrieval.py [tantivy | opensearch | elasticsearch] [--dev]

FACTPATH_SEARCH_URL sets the server's address. With --dev, only the tuning data is evaluated: every third article of
XQuAD, and Re-DocRED's development set.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from real_data import load_json

from factpath.search.index import IndexOptions, PassageIndex, build_index
from factpath.search.server_backend import ServerCredentials
from factpath.store.table_directory import TableDirectory, TableStream
from factpath.text.readers.corpus import read_corpus_tables
from factpath.training.encoders import MULTILINGUAL_ENCODER

USE_DEV_SPLIT = "--dev" in sys.argv
BACKEND = next((argument for argument in sys.argv[1:] if not argument.startswith("-")), "tantivy")


class Paragraph(NamedTuple):
    text: str
    questions: list[dict[str, Any]]
    is_dev: bool


def index_documents(documents: list[dict[str, str]], directory: Path, *, encoder: str | None = None) -> PassageIndex:
    """Index `documents` through a JSON Lines file, so that they take the same code path as a user's input."""
    text_path = directory / "text.jsonl"
    text_path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    corpus = TableDirectory(directory / "corpus")
    corpus.write_tables(TableStream(str(time.time()), read_corpus_tables([text_path], "utf-8")))
    options = IndexOptions.model_validate({"backend": BACKEND, "index": "factpath-benchmark", "encoder": encoder})
    build_index(directory / "passages", corpus, options, ServerCredentials.from_config_or_environment())
    return PassageIndex.from_directory(directory / "passages")


def load_xquad(language: str) -> list[Paragraph]:
    return [
        Paragraph(paragraph["context"], paragraph["qas"], is_dev=article_index % 3 == 0)
        for article_index, article in enumerate(load_json(f"text/xquad/xquad.{language}.json.gz")["data"])
        for paragraph in article["paragraphs"]
    ]


def evaluate_xquad(query_language: str, passage_language: str, directory: Path, *, encoder: str | None = None) -> None:
    """Print the MRR@10 of each question's paragraph. The paragraphs are indexed without their articles' titles."""
    passages = [{"id": str(key), "text": paragraph.text} for key, paragraph in enumerate(load_xquad(passage_language))]
    query_paragraphs = load_xquad(query_language)
    index = index_documents(passages, directory, encoder=encoder)
    index.search_passages("warm-up")
    reciprocal_ranks = []
    held_out_reciprocal_ranks = []
    start_time = time.perf_counter()
    for key, paragraph in enumerate(query_paragraphs):
        if USE_DEV_SPLIT and not paragraph.is_dev:
            continue
        for question in paragraph.questions:
            document_ids = index.search_passages(question["question"])["document"].tolist()
            reciprocal_rank = 1 / (1 + document_ids.index(str(key))) if str(key) in document_ids else 0
            reciprocal_ranks.append(reciprocal_rank)
            if not paragraph.is_dev:
                held_out_reciprocal_ranks.append(reciprocal_rank)
    print(
        f"XQuAD, {query_language} to {passage_language}{', with an encoder' if encoder else ''}: "
        f"MRR@10 {np.mean(reciprocal_ranks):.3f} on {len(reciprocal_ranks)} questions, "
        f"{np.mean(held_out_reciprocal_ranks or [np.nan]):.3f} on the held-out questions; "
        f"{(time.perf_counter() - start_time) / len(reciprocal_ranks) * 1000:.1f} ms per search"
    )


def evaluate_redocred(directory: Path) -> None:
    """Print the hit rates of each fact's evidence sentences.

    Each sentence is a passage with its document's title. An entity's names are the texts of its mentions.
    """
    documents = load_json(f"text/re-docred/{'dev' if USE_DEV_SPLIT else 'test'}_revised.json.gz")
    passages = [
        {"id": str(key), "title": document["title"], "text": " ".join(tokens)}
        for key, document in enumerate(documents)
        for tokens in document["sents"]
    ]
    index = index_documents(passages, directory)
    hits_by_variant: dict[str, list[list[bool]]] = {"all names": [], "first name only": []}
    for key, document in enumerate(documents):
        names = [list(dict.fromkeys(mention["name"] for mention in entity)) for entity in document["vertexSet"]]
        sentences = [" ".join(tokens).strip() for tokens in document["sents"]]
        for fact in document["labels"]:
            if not fact["evidence"]:
                continue
            expected = {(str(key), sentences[sentence_index]) for sentence_index in fact["evidence"]}
            for variant, max_names in (("all names", None), ("first name only", 1)):
                results = index.search_evidence(names[fact["h"]][:max_names], names[fact["t"]][:max_names], top_k=3)
                is_relevant = [row in expected for row in zip(results["document"], results["text"], strict=True)]
                hits_by_variant[variant].append([any(is_relevant[:1]), any(is_relevant)])
    for variant, hits in hits_by_variant.items():
        hits_at_1, hits_at_3 = np.mean(hits, axis=0)
        print(f"Re-DocRED, {variant}: Hits@1 {hits_at_1:.3f}, Hits@3 {hits_at_3:.3f} on {len(hits)} facts")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        evaluate_xquad("en", "en", directory)
        evaluate_xquad("zh", "zh", directory)
        evaluate_xquad("zh", "en", directory, encoder=MULTILINGUAL_ENCODER)
        evaluate_xquad("en", "en", directory, encoder=MULTILINGUAL_ENCODER)
        evaluate_redocred(directory)


if __name__ == "__main__":
    main()
