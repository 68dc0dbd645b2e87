"""JointNRE's input: a bag of sentences for each entity pair, encoded with one vocabulary of words and entities."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from factpath.core.arrays import BoolArray, IntArray, compute_offsets
from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.graph.splits import TEST, TRAIN, VALID
from factpath.text.extraction.distant_supervision import TokenizedSentence, tokenize_with_mentions
from factpath.text.readers.documents import NO_RELATION

PADDING_ID = 0
UNKNOWN_ID = 1
HOLDOUT_FRACTION = 0.15  # of the pairs for validation, and the same for testing if the input has no test split
MIN_WORD_COUNT = 2  # occurrences in the training sentences that a word needs to enter the vocabulary
_PAIR_COLUMNS = ["head", "tail"]


@dataclass(frozen=True, eq=False)
class BagDataset:
    """Token ids are `PADDING_ID`, `UNKNOWN_ID`, the `words`, then the `entities`. Classes are the first `relations`."""

    words: pd.Index
    entities: pd.Index
    relations: pd.Index  # `NA` first
    facts: IntArray  # [facts, 3] with token ids for heads and tails; none connects a held-out pair
    pairs: pd.DataFrame  # [bags] head, tail, split_id
    entity_token_ids: IntArray  # [bags, 2]
    is_positive: BoolArray  # [bags, classes]
    unknown_relation_counts: IntArray  # [bags] the number of the bag's relations that are not classes
    sentence_offsets: IntArray  # [bags + 1] into the sentences
    sentences: pd.DataFrame  # [sentences] document, text
    token_ids: IntArray  # [sentences, max_length]
    mention_positions: IntArray  # [sentences, 2] of the head and the tail

    @classmethod
    def from_labeled_pairs(cls, labeled_pairs: pd.DataFrame, graph: Graph, max_length: int, seed: int) -> Self:
        """Build from the table of `label_pairs`. `facts` are those of the training `graph` and the training bags."""
        labeled_pairs = _assign_splits(_add_reversed_negatives(labeled_pairs, graph), seed)
        training_pairs = labeled_pairs[labeled_pairs["split_id"] == TRAIN]
        positive_pairs = training_pairs[training_pairs["relation"] != NO_RELATION]
        if positive_pairs.empty:
            raise FactpathError("No sentence mentions both ends of a training fact, so there are no positive bags.")
        facts = pd.concat([graph.decode_facts(graph.facts), positive_pairs[FACT_COLUMNS]]).drop_duplicates()
        holdout_keys = _compute_unordered_keys(labeled_pairs[labeled_pairs["split_id"] != TRAIN])
        facts = facts[~_compute_unordered_keys(facts).isin(holdout_keys)]
        classes = pd.Index([NO_RELATION, *sorted(set(positive_pairs["relation"]))])
        relations = classes.append(pd.Index(facts["relation"].unique()).difference(classes))

        sentences = labeled_pairs.drop_duplicates([*_PAIR_COLUMNS, "text"]).sort_values([*_PAIR_COLUMNS, "text"])
        pairs = sentences.groupby(_PAIR_COLUMNS, as_index=False).agg(
            split_id=("split_id", "first"), size=("text", "size")
        )
        windows = [_extract_token_window(row, max_length) for row in sentences.itertuples()]
        entities = pd.concat([table[column] for table in (facts, training_pairs) for column in _PAIR_COLUMNS])
        vocabulary = _Vocabulary(
            _select_words(windows, sentences["split_id"]), pd.Index(entities.unique()).sort_values()
        )
        token_ids = vocabulary.encode_words(windows, max_length)
        mention_positions = np.array([(window.head_position, window.tail_position) for window in windows])
        np.put_along_axis(token_ids, mention_positions, vocabulary.encode_pairs(sentences), 1)
        heads, tails = vocabulary.encode_pairs(facts).T
        labels = _encode_labels(labeled_pairs, pairs, classes)
        return cls(
            words=vocabulary.words,
            entities=vocabulary.entities,
            relations=relations,
            facts=np.column_stack([heads, relations.get_indexer(facts["relation"]), tails]),
            pairs=pairs.drop(columns="size"),
            entity_token_ids=vocabulary.encode_pairs(pairs),
            is_positive=labels.is_positive,
            unknown_relation_counts=labels.unknown_relation_counts,
            sentence_offsets=compute_offsets(pairs["size"].to_numpy()),
            sentences=sentences[["document", "text"]].reset_index(drop=True),
            token_ids=token_ids,
            mention_positions=mention_positions,
        )

    @property
    def vocabulary_size(self) -> int:
        return UNKNOWN_ID + 1 + len(self.words) + len(self.entities)

    def get_split_indices(self, split: int) -> IntArray:
        return np.flatnonzero(self.pairs["split_id"] == split)

    @cached_property
    def is_in_graph(self) -> BoolArray:
        """For each bag, whether its head and its tail both occur in `facts`."""
        return np.isin(self.entity_token_ids, self.facts[:, ::2]).sum(axis=1) == 2


class _Vocabulary(NamedTuple):
    words: pd.Index
    entities: pd.Index

    def encode_words(self, sentences: list[TokenizedSentence], max_length: int) -> IntArray:
        """Return the padded token ids, [sentences, max_length]."""
        id_by_word = {word: token_id for token_id, word in enumerate(self.words, start=UNKNOWN_ID + 1)}
        token_ids = np.full((len(sentences), max_length), PADDING_ID, np.int32)
        for row, sentence in enumerate(sentences):
            token_ids[row, : len(sentence.tokens)] = [id_by_word.get(word, UNKNOWN_ID) for word in sentence.tokens]
        return token_ids

    def encode_pairs(self, rows: pd.DataFrame) -> IntArray:
        """Return the token ids of the columns `head` and `tail`, [rows, 2]."""
        indices = np.column_stack([self.entities.get_indexer(rows[column]) for column in _PAIR_COLUMNS])
        return np.where(indices < 0, UNKNOWN_ID, UNKNOWN_ID + 1 + len(self.words) + indices)


class _BagLabels(NamedTuple):
    is_positive: BoolArray  # [bags, classes]
    unknown_relation_counts: IntArray  # [bags]


def _select_words(sentences: list[TokenizedSentence], split_ids: pd.Series) -> pd.Index:
    word_counts = Counter[str]()
    for sentence, split_id in zip(sentences, split_ids, strict=True):
        if split_id == TRAIN:
            word_counts.update(sentence.tokens)
    return pd.Index(sorted(word for word, count in word_counts.items() if count >= MIN_WORD_COUNT and word))


def _encode_labels(labeled_pairs: pd.DataFrame, bag_pairs: pd.DataFrame, classes: pd.Index) -> _BagLabels:
    facts = labeled_pairs[labeled_pairs["relation"] != NO_RELATION].drop_duplicates(FACT_COLUMNS)
    bag_index = pd.MultiIndex.from_frame(bag_pairs[_PAIR_COLUMNS])
    bag_ids = bag_index.get_indexer(pd.MultiIndex.from_frame(facts[_PAIR_COLUMNS]))
    class_ids = classes.get_indexer(facts["relation"])
    is_known = class_ids >= 0
    is_positive = np.zeros((len(bag_pairs), len(classes)), bool)
    is_positive[bag_ids[is_known], class_ids[is_known]] = True
    is_positive[:, 0] = np.bincount(bag_ids, minlength=len(bag_pairs)) == 0
    return _BagLabels(is_positive, np.bincount(bag_ids[~is_known], minlength=len(bag_pairs)))


def _add_reversed_negatives(rows: pd.DataFrame, graph: Graph) -> pd.DataFrame:
    """Add the reverse of each training pair with the label `NA`, unless a training row or a fact has that reverse."""
    swapped_columns: dict[str, str] = {}
    for suffix in ("", "_start", "_end"):
        swapped_columns |= {f"head{suffix}": f"tail{suffix}", f"tail{suffix}": f"head{suffix}"}
    training_rows = rows[~rows["test"]]
    reversed_rows = training_rows.rename(columns=swapped_columns).assign(relation=NO_RELATION)
    known_pairs = pd.concat([training_rows[_PAIR_COLUMNS], graph.decode_facts(graph.facts)[_PAIR_COLUMNS]])
    is_known = _compute_ordered_keys(reversed_rows).isin(_compute_ordered_keys(known_pairs))
    return pd.concat([rows, reversed_rows[~is_known]], ignore_index=True)


def _assign_splits(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Add `split_id`, equal for both directions of a pair, and drop the training rows with a test pair's sentence."""
    keys = _compute_unordered_keys(rows)
    hash_fractions = pd.util.hash_array((keys + f"\t{seed}").to_numpy(object)) / 2.0**64
    split_ids = np.where(hash_fractions < HOLDOUT_FRACTION, VALID, TRAIN)
    if rows["test"].any():
        test_rows = rows[rows["test"]]
        overlaps_test = keys.isin(_compute_unordered_keys(test_rows)) | rows["text"].isin(test_rows["text"])
        return rows.assign(split_id=np.where(rows["test"], TEST, split_ids))[rows["test"] | ~overlaps_test]
    split_ids[hash_fractions > 1 - HOLDOUT_FRACTION] = TEST
    overlaps_test = rows["text"].isin(rows["text"][split_ids == TEST])
    return rows.assign(split_id=split_ids)[(split_ids != TRAIN) | ~overlaps_test]


def _compute_ordered_keys(rows: pd.DataFrame) -> pd.Series:
    return rows["head"] + "\t" + rows["tail"]


def _compute_unordered_keys(rows: pd.DataFrame) -> pd.Series:
    return _compute_ordered_keys(rows).where(rows["head"] < rows["tail"], rows["tail"] + "\t" + rows["head"])


def _extract_token_window(row: Any, max_length: int) -> TokenizedSentence:
    """Return the `max_length` tokens nearest to the two mentions, whose own tokens are replaced by ""."""
    sentence = tokenize_with_mentions(row.text, (row.head_start, row.head_end), (row.tail_start, row.tail_end))
    tokens, head_position, tail_position = sentence
    tokens[head_position] = tokens[tail_position] = ""
    if len(tokens) <= max_length:
        return sentence
    distances = np.abs(np.arange(len(tokens))[:, None] - [head_position, tail_position]).min(axis=1)
    positions = np.sort(np.argsort(distances, kind="stable")[:max_length]).tolist()
    return TokenizedSentence(
        [tokens[position] for position in positions], positions.index(head_position), positions.index(tail_position)
    )
