"""Candidates, features and citations from the co-occurrence of entities in a corpus."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from pyarrow import compute

from factpath.completion.features.provider import (
    Artifact,
    CandidateSet,
    FeatureProvider,
    QueryBatch,
)
from factpath.completion.features.topics import compute_topic_vectors
from factpath.core.arrays import (
    FloatArray,
    IntArray,
    concatenate_ranges,
    pack_pairs,
    select_top_k_per_group,
    unpack_pairs,
)
from factpath.core.errors import FactpathError
from factpath.graph.adjacency import invert_relation
from factpath.graph.graph import Graph
from factpath.store.table_directory import TableDirectory

PASSAGES_FILE = "text_passages.parquet"  # only citations and search read it, so a model may lack it
MAX_ENTITIES_PER_SENTENCE = 40
MAX_COOCCURRING_ENTITIES = 300  # per entity
MAX_CANDIDATES_PER_QUERY = 15
MAX_CITATIONS = 2


class Citation(NamedTuple):
    sentence: str
    document: str
    spans: list[tuple[int, int]]  # of the mentions of the head and the tail


class _PairSentences(NamedTuple):
    """One row per ordered entity pair and sentence, sorted by pair and then by position in the document."""

    keys: IntArray  # from `pack_pairs`
    sentence_ids: IntArray

    def locate_pairs(self, sources: IntArray, targets: IntArray) -> tuple[IntArray, IntArray]:
        """Return the first row and the row count of each pair."""
        keys = pack_pairs(sources, targets)
        starts = np.searchsorted(self.keys, keys)
        return starts, np.searchsorted(self.keys, keys, "right") - starts


@dataclass(frozen=True, eq=False)
class MentionIndex:
    stored_passages: pd.DataFrame | None  # document, title, text; None in a model that was logged without text
    sentences: pd.DataFrame  # passage, start, end, place, subject (-1 for none); only those with a mention
    # [mentions, 4] sorted, distinct pairs of a sentence and an entity, with the span of the first mention
    mentions: IntArray
    topic_vectors: FloatArray  # [entities, dimensions] unit vectors, or zeros for an entity without text

    @classmethod
    def from_corpus(cls, corpus: TableDirectory, linked_corpus: TableDirectory, graph: Graph, seed: int) -> Self:
        rows = pa.concat_tables(
            linked_corpus.iter_batches("sentences", ["subject", "passage", "start", "place", "text", "mentions"])
        )
        mention_lists = rows["mentions"].combine_chunks()
        records = mention_lists.flatten()
        entities = graph.entities.get_indexer(records.field("entity").to_pandas())
        spans = [records.field(name).to_numpy() for name in ("start", "end")]
        sentence_ids = compute.list_parent_indices(mention_lists).to_numpy()
        mentions = np.column_stack([sentence_ids, entities, *spans])[entities >= 0]
        sentences = rows.select(["passage", "start", "place"]).to_pandas()
        sentences["end"] = sentences["start"] + compute.utf8_length(rows["text"]).to_numpy()
        sentences["subject"] = graph.entities.get_indexer(rows["subject"].to_pandas())
        vectors = compute_topic_vectors(rows["text"].to_pylist(), sentences, mentions, len(graph.nodes), seed=seed)
        used_sentence_ids, mentions[:, 0] = np.unique(mentions[:, 0], return_inverse=True)
        passages = corpus.read_table("passages", columns=["document", "title", "text"])
        _, first_rows = np.unique(pack_pairs(mentions[:, 0], mentions[:, 1]), return_index=True)
        return cls(passages, sentences.iloc[used_sentence_ids].reset_index(drop=True), mentions[first_rows], vectors)

    @property
    def passages(self) -> pd.DataFrame:
        if self.stored_passages is None:
            raise FactpathError(
                "This model was logged to MLflow without its passages, so it has no text to search. Open the run's "
                "output directory with factpath.load, or run again with --params tracking.log_text=true."
            )
        return self.stored_passages

    def compute_features(self, heads: IntArray, tails: IntArray) -> dict[str, FloatArray]:
        _, sentence_counts = self._sentence_pairs.locate_pairs(heads, tails)
        features = {"text_together": np.log1p(sentence_counts)}
        for endpoint, subjects, targets in (("head", heads, tails), ("tail", tails, heads)):
            starts, counts = self._subject_pairs.locate_pairs(subjects, targets)
            features[f"text_about_{endpoint}"] = np.log1p(counts)
            features[f"text_early_about_{endpoint}"] = (counts > 0) / (1 + self._subject_pair_positions[starts])
            features[f"text_has_{endpoint}"] = self._has_text[np.minimum(subjects, len(self.topic_vectors))]
        return features

    def generate_candidates(self, graph: Graph, heads: IntArray, relations: IntArray) -> IntArray:
        """Return the packed unknown tails that co-occur with the head and are already a tail of the relation."""
        keys, weights = self._cooccurrences
        starts = np.searchsorted(keys, pack_pairs(heads, np.zeros_like(heads)))
        counts = np.searchsorted(keys, pack_pairs(heads + 1, np.zeros_like(heads))) - starts
        rows = concatenate_ranges(starts, counts)
        query_indices = np.repeat(np.arange(len(heads)), counts)
        _, tails = unpack_pairs(keys[rows])
        edges = np.column_stack([heads[query_indices], relations[query_indices], tails])
        is_eligible = graph.adjacency.locate_answers(tails, invert_relation(relations[query_indices]))[1] > 0
        is_eligible &= ~graph.adjacency.contains_edges(edges)
        selected = select_top_k_per_group(
            query_indices[is_eligible], weights[rows[is_eligible]], MAX_CANDIDATES_PER_QUERY
        )
        return pack_pairs(query_indices[is_eligible], tails[is_eligible])[selected]

    def find_cited_sentences(self, heads: IntArray, tails: IntArray) -> list[list[tuple[str, str]]]:
        """Return the `sentence` and `document` of each result of `find_citations`."""
        return [
            [(citation.sentence, citation.document) for citation in citations]
            for citations in self.find_citations(heads, tails)
        ]

    def find_citations(self, heads: IntArray, tails: IntArray) -> list[list[Citation]]:
        """Return for each pair the sentences that mention both entities, or one in a document about the other."""
        citations: list[list[Citation]] = [[] for _ in heads]
        if self.stored_passages is None:
            return citations
        pair_indices, sentence_ids = self._find_pair_sentences(heads, tails)
        rows = self.sentences.iloc[sentence_ids]
        passages = self.passages.iloc[rows["passage"]]
        first_mentions = np.searchsorted(self._mention_sentence_ids, sentence_ids, "left")
        last_mentions = np.searchsorted(self._mention_sentence_ids, sentence_ids, "right")
        for pair, first, last, start, end, text, document in zip(
            pair_indices,
            first_mentions,
            last_mentions,
            rows["start"],
            rows["end"],
            passages["text"],
            passages["document"],
            strict=True,
        ):
            sentence = text[start:end]
            if len(citations[pair]) >= MAX_CITATIONS or any(sentence == other.sentence for other in citations[pair]):
                continue
            spans = sorted(
                (span_start, span_end)
                for _, entity, span_start, span_end in self.mentions[first:last].tolist()
                if entity in (heads[pair], tails[pair])
            )
            citations[pair].append(Citation(sentence, document, spans))
        return citations

    def _find_pair_sentences(self, heads: IntArray, tails: IntArray) -> tuple[IntArray, IntArray]:
        """Return distinct pair indices and sentence ids, in the order of preference for citation."""
        keys = []
        for table, sources, targets in (
            (self._sentence_pairs, heads, tails),
            (self._subject_pairs, heads, tails),
            (self._subject_pairs, tails, heads),
        ):
            starts, counts = table.locate_pairs(sources, targets)
            counts = np.minimum(counts, MAX_CITATIONS)
            pair_indices = np.repeat(np.arange(len(heads)), counts)
            keys.append(pack_pairs(pair_indices, table.sentence_ids[concatenate_ranges(starts, counts)]))
        return unpack_pairs(pd.unique(np.concatenate(keys)))

    @cached_property
    def _mention_sentence_ids(self) -> IntArray:
        return np.ascontiguousarray(self.mentions[:, 0])

    @cached_property
    def _subject_pairs(self) -> _PairSentences:
        """Pairs of a document's subject and an entity that the document mentions."""
        sentence_ids, entities = self.mentions.T[:2]
        return self._index_pairs(self.sentences["subject"].to_numpy()[sentence_ids], entities, sentence_ids)

    @cached_property
    def _sentence_pairs(self) -> _PairSentences:
        """Pairs of entities that one sentence mentions."""
        sentence_ids, entities = self.mentions.T[:2]
        counts = np.bincount(sentence_ids)[sentence_ids]
        counts[counts > MAX_ENTITIES_PER_SENTENCE] = 0
        targets = entities[concatenate_ranges(np.searchsorted(sentence_ids, sentence_ids), counts)]
        return self._index_pairs(np.repeat(entities, counts), targets, np.repeat(sentence_ids, counts))

    def _index_pairs(self, sources: IntArray, targets: IntArray, sentence_ids: IntArray) -> _PairSentences:
        is_valid = (sources >= 0) & (sources != targets)
        keys = pack_pairs(sources[is_valid], targets[is_valid])
        sentence_ids = sentence_ids[is_valid]
        order = np.lexsort((self.sentences["place"].to_numpy()[sentence_ids], keys))
        return _PairSentences(keys[order], sentence_ids[order])

    @cached_property
    def _subject_pair_positions(self) -> IntArray:
        """The sentence position of each row of `_subject_pairs`, and a sentinel for the index past the end."""
        return np.append(self.sentences["place"].to_numpy()[self._subject_pairs.sentence_ids], 0)

    @cached_property
    def _has_text(self) -> FloatArray:
        return np.append(self.topic_vectors.any(axis=1), False).astype(np.float32)

    @cached_property
    def _cooccurrences(self) -> tuple[IntArray, FloatArray]:
        """The sorted keys and the weights of the pairs of each entity and those that co-occur with it most."""
        subject_keys = self._subject_pairs.keys
        subjects, mentioned_entities = unpack_pairs(subject_keys)
        sentence_keys = self._sentence_pairs.keys
        all_keys = np.concatenate([subject_keys, pack_pairs(mentioned_entities, subjects), sentence_keys])
        keys, inverse_indices = np.unique(all_keys, return_inverse=True)
        position_weights = 1 + 2 / (1 + self._subject_pair_positions[:-1])
        row_weights = np.concatenate([position_weights, position_weights, np.ones(len(sentence_keys))])
        weights = np.bincount(inverse_indices, row_weights)
        rows = np.sort(select_top_k_per_group(unpack_pairs(keys)[0], weights, MAX_COOCCURRING_ENTITIES))
        return keys[rows], weights[rows].astype(np.float32)


@dataclass(eq=False)
class MentionProvider(FeatureProvider):
    name = "mentions"
    initial_weights: ClassVar = {"text_together": 0.5, "text_early_about_head": 1.0, "text_early_about_tail": 1.0}

    index: MentionIndex

    def generate_candidates(self, queries: QueryBatch) -> IntArray:
        return self.index.generate_candidates(self.graph, queries.heads, queries.relations)

    def compute_features(self, candidates: CandidateSet) -> dict[str, FloatArray]:
        return self.index.compute_features(candidates.edge_columns.heads, candidates.edge_columns.tails)

    def export_artifacts(self) -> dict[str, Artifact]:
        artifacts: dict[str, Artifact] = {
            "text_sentences.parquet": self.index.sentences,
            "text.safetensors": {
                "mentions": torch.as_tensor(self.index.mentions).contiguous(),
                "directions": torch.as_tensor(self.index.topic_vectors).contiguous(),
            },
        }
        if self.index.stored_passages is not None:
            artifacts[PASSAGES_FILE] = self.index.stored_passages
        return artifacts

    @classmethod
    def from_artifacts(cls, graph: Graph, artifacts: Mapping[str, Any]) -> Self | None:
        tensors = artifacts.get("text.safetensors")
        if tensors is None:
            return None
        index = MentionIndex(
            stored_passages=artifacts.get(PASSAGES_FILE),
            sentences=artifacts["text_sentences.parquet"],
            mentions=tensors["mentions"].numpy(),
            topic_vectors=tensors["directions"].numpy(),
        )
        return cls(graph, index)
