"""Distant supervision: a sentence that mentions two entities is assumed to express the facts between them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import permutations
from typing import Any, NamedTuple

import pyarrow as pa

from factpath.graph.graph import Graph
from factpath.io.streams import Batch
from factpath.names.tokens import CJK_RANGES
from factpath.store.table_directory import TableDirectory, batch_rows
from factpath.text.readers.documents import NO_RELATION
from factpath.text.readers.news import format_nyt10_line

MAX_ENTITIES_PER_SENTENCE = 10  # a sentence with more is a list, and its pair count grows quadratically
PAIR_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("head", "relation", "tail", "document", "text")),
        *((name, pa.int32()) for name in ("head_start", "head_end", "tail_start", "tail_end")),
        ("test", pa.bool_()),
    ]
)
_TOKEN_PATTERN = re.compile(f"[{CJK_RANGES}]|[^\\W_{CJK_RANGES}]+(?:['’-][^\\W_{CJK_RANGES}]+)*|[^\\w\\s]")


class TokenizedSentence(NamedTuple):
    tokens: list[str]
    head_position: int
    tail_position: int


def label_pairs(sentences: TableDirectory, training_graph: Graph) -> Iterator[Batch]:
    """Return batches of `pairs`: a row for each sentence, ordered pair of its entities, and relation between them.

    A pair that no training fact connects has the relation `NA`. A sentence with a `label` keeps that label.
    """
    return batch_rows((("pairs", row) for row in _iter_pair_rows(sentences, training_graph)), {"pairs": PAIR_SCHEMA})


def _iter_pair_rows(sentences: TableDirectory, training_graph: Graph) -> Iterator[tuple[Any, ...]]:
    relations_by_pair = defaultdict(list)
    fact_columns = [column.tolist() for column in training_graph.get_labels(training_graph.facts).values()]
    for head, relation, tail in zip(*fact_columns, strict=True):
        relations_by_pair[head, tail].append(relation)
    for batch in sentences.iter_batches("sentences", ["document", "text", "mentions", "label", "test"]):
        for sentence in batch.to_pylist():
            label = sentence["label"]
            for head, tail in [sentence["mentions"]] if label else _pair_mentions(sentence["mentions"]):
                relations = [label] if label else relations_by_pair.get((head["entity"], tail["entity"]), [NO_RELATION])
                spans = (head["start"], head["end"], tail["start"], tail["end"])
                sentence_columns = (sentence["document"], sentence["text"], *spans, sentence["test"])
                for relation in relations:
                    yield head["entity"], relation, tail["entity"], *sentence_columns


def _pair_mentions(mentions: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], ...]]:
    """Yield each ordered pair of linked entities, by the first mention of each."""
    first_mentions = {mention["entity"]: mention for mention in reversed(mentions) if mention["entity"]}
    if len(first_mentions) <= MAX_ENTITIES_PER_SENTENCE:
        yield from permutations(reversed(first_mentions.values()), 2)


def count_mentions_and_pairs(sentences: TableDirectory, pairs: TableDirectory) -> dict[str, int]:
    """Count all mentions, the linked mentions, the pairs with a relation, and the pairs with `NA`."""
    counts = Counter(dict.fromkeys(["mentions", "linked_mentions", "related_pairs", "unrelated_pairs"], 0))
    for batch in sentences.iter_batches("sentences", ["mentions"]):
        entities = batch["mentions"].combine_chunks().flatten().field("entity").to_pylist()
        counts.update(mentions=len(entities), linked_mentions=len(entities) - entities.count(""))
    for batch in pairs.iter_batches("pairs", ["relation"]):
        unrelated_count = batch["relation"].to_pylist().count(NO_RELATION)
        counts.update(related_pairs=len(batch) - unrelated_count, unrelated_pairs=unrelated_count)
    return dict(counts)


def tokenize_with_mentions(text: str, head_span: tuple[int, int], tail_span: tuple[int, int]) -> TokenizedSentence:
    """Split `text` into lowercase words and punctuation, with one token for each of `head_span` and `tail_span`."""
    (first_start, first_end), (second_start, second_end) = sorted([head_span, tail_span])
    tokens = _TOKEN_PATTERN.findall(text[:first_start].lower())
    first_position = len(tokens)
    tokens.append("_".join(text[first_start:first_end].lower().split()))
    tokens += _TOKEN_PATTERN.findall(text[first_end:second_start].lower())
    second_position = len(tokens)
    tokens.append("_".join(text[second_start:second_end].lower().split()))
    tokens += _TOKEN_PATTERN.findall(text[second_end:].lower())
    if head_span <= tail_span:
        return TokenizedSentence(tokens, first_position, second_position)
    return TokenizedSentence(tokens, second_position, first_position)


def format_nyt10_files(pairs: TableDirectory) -> dict[str, Iterator[str]]:
    """Return the lines of `train.txt`, `test.txt` and `relation2id.txt`, by file name."""
    relations = {
        relation for batch in pairs.iter_batches("pairs", ["relation"]) for relation in batch["relation"].to_pylist()
    }
    classes = [NO_RELATION, *sorted(relations - {NO_RELATION})]
    return {
        "train.txt": _iter_nyt10_lines(pairs, is_test=False),
        "test.txt": _iter_nyt10_lines(pairs, is_test=True),
        "relation2id.txt": (f"{relation} {class_id}\n" for class_id, relation in enumerate(classes)),
    }


def _iter_nyt10_lines(pairs: TableDirectory, *, is_test: bool) -> Iterator[str]:
    for batch in pairs.iter_batches("pairs"):
        for row in batch.to_pylist():
            if row["test"] == is_test:
                tokens, *mention_positions = tokenize_with_mentions(
                    row["text"], (row["head_start"], row["head_end"]), (row["tail_start"], row["tail_end"])
                )
                yield format_nyt10_line(row["head"], row["tail"], row["relation"], tokens, mention_positions)
