"""The passage index: a search backend, and the reranking that all backends share."""

import hashlib
import itertools
import json
import math
import platform
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import StringConstraints

from factpath.core import progress
from factpath.core.atomic import get_committed_path, replace_directory_atomically
from factpath.core.errors import FactpathError, check_format_version
from factpath.core.options import Options
from factpath.search.backend import Hit, Passage, SearchBackend
from factpath.search.evidence import EVIDENCE_CANDIDATE_COUNT, rescore_evidence_hits
from factpath.search.server_backend import ENVIRONMENT_VARIABLES, ServerBackend, ServerCredentials
from factpath.search.tantivy_backend import TantivyBackend, extract_search_terms
from factpath.store.run_directory import recover_commit
from factpath.store.table_directory import TableDirectory, write_parts
from factpath.text.sentences import find_sentence_spans

if TYPE_CHECKING:
    from factpath.search.dense import DenseRetriever

INDEX_DIRECTORY_NAME = "passages"
MANIFEST_FILENAME = "index.json"
FORMAT_VERSION = 1
MAX_QUERY_CHARACTERS = 500
MAX_HITS = 10_000
# The backend's top hits are reranked by the query terms that one sentence covers, and by matching term bigrams.
RERANK_DEPTH = 20
TERM_COVERAGE_WEIGHT = 0.5
TERM_ORDER_WEIGHT = 0.5
# Question words are rare in passages, so BM25 would give them a high weight.
_QUESTION_WORD_PATTERN = re.compile(
    r"\b(?:[Ww]h(?:at|ich|o|om|ose|en|ere|y)|[Hh]ow(?: many| much)?|do|does|did|were|has|have|had)\b|['’]s\b"
    r"|为?什么|哪[个些里一]?|谁|多少|如何|怎[么样]"
)
PASSAGE_COLUMNS = list(Passage._fields[1:])


class IndexOptions(Options):
    backend: Literal["tantivy", "elasticsearch", "opensearch"]
    index: Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9._-]{0,150}$")] | None
    encoder: str | None


class PassageIndex:
    def __init__(
        self, backend: SearchBackend, *, directory: Path | None = None, encoder_name: str | None = None
    ) -> None:
        self.backend = backend
        self.directory = directory
        self.encoder_name = encoder_name

    @classmethod
    def from_passages(cls, passages: Iterable[pa.Table]) -> Self:
        backend = TantivyBackend(None)
        backend.rebuild_index(_iter_passages(passages))
        return cls(backend)

    @classmethod
    def from_directory(cls, directory: Path, *, credentials: ServerCredentials | None = None) -> Self:
        """Open a stored index. A server is located by `credentials`, else the environment, else the stored URL.

        Credentials are never sent to the stored URL, since `directory` may come from an untrusted source.
        """
        manifest = json.loads((directory / MANIFEST_FILENAME).read_bytes())
        check_format_version(directory, manifest["format"], FORMAT_VERSION)
        if manifest["backend"] != "tantivy":
            credentials = (
                credentials or ServerCredentials.from_config_or_environment() or ServerCredentials(url=manifest["url"])
            )
            backend: SearchBackend = ServerBackend(manifest["backend"], credentials, manifest["index"])
        elif embedded_backend := TantivyBackend.open_existing(directory / "tantivy"):
            backend = embedded_backend
        else:  # the index files are missing or incompatible, so index the stored passages in memory
            backend = cls.from_passages(TableDirectory(directory).iter_batches("passages")).backend
        return cls(backend, directory=directory, encoder_name=manifest["encoder"])

    def search_passages(self, query: str, *, top_k: int = 10) -> pd.DataFrame:
        """Return the `top_k` passages, best first, with the columns document, title, text and score."""
        query = _validate_query(query, top_k)
        keywords = _QUESTION_WORD_PATTERN.sub(" ", query)
        if not extract_search_terms(keywords):
            keywords = query
        hits = _rerank_hits(keywords, self.backend.search_passages(keywords, max(int(top_k), RERANK_DEPTH)))
        if self.encoder_name:
            hits = self._dense_retriever.search_hybrid(query, hits[:RERANK_DEPTH], top_k)
        return build_hit_table(hits, top_k)

    def search_evidence(self, head_names: Sequence[str], tail_names: Sequence[str], *, top_k: int = 10) -> pd.DataFrame:
        """Return the passages most likely to state a fact between two entities, in the format of `search_passages`."""
        names = (name for pair in itertools.zip_longest(head_names, tail_names, fillvalue="") for name in pair)
        unique_words = dict.fromkeys(" ".join(names).split())
        query = _validate_query(" ".join(unique_words)[:MAX_QUERY_CHARACTERS], top_k)
        hits = self.backend.search_passages(query, max(int(top_k), EVIDENCE_CANDIDATE_COUNT))
        return build_hit_table(rescore_evidence_hits(hits, head_names, tail_names), top_k)

    @cached_property
    def _dense_retriever(self) -> DenseRetriever:
        from factpath.search.dense import DenseRetriever  # imports torch

        return DenseRetriever(TableDirectory(self.directory or Path()), self.encoder_name or "")


def open_run_index(run_directory: Path) -> PassageIndex | None:
    """Open a run's index, or return None if it has none. `run_directory` may be the run's `model/` subdirectory."""
    parent_directories = [run_directory]
    if run_directory.name == "model":
        parent_directories.append(run_directory.parent)
    recover_commit(parent_directories[-1])
    for directory in parent_directories:
        if (directory / INDEX_DIRECTORY_NAME / MANIFEST_FILENAME).is_file():
            return PassageIndex.from_directory(directory / INDEX_DIRECTORY_NAME)
    return None


def build_index(
    index_directory: Path, corpus: TableDirectory, options: IndexOptions, credentials: ServerCredentials | None
) -> None:
    """Write the passages, their embeddings if `options.encoder` is set, and the index or its server's URL."""
    manifest = {"format": FORMAT_VERSION, "corpus": corpus.summary["key"], **options.model_dump()}
    if (
        options.backend == "tantivy"
        and (index_directory / MANIFEST_FILENAME).exists()
        and json.loads((index_directory / MANIFEST_FILENAME).read_bytes()) == manifest
    ):
        return
    with replace_directory_atomically(index_directory, MANIFEST_FILENAME) as staging_directory:
        if options.backend == "tantivy":
            backend: SearchBackend = TantivyBackend(staging_directory / "tantivy")
        elif credentials is None:
            raise FactpathError(f"Set {ENVIRONMENT_VARIABLES['url']} to the address of the {options.backend} server.")
        else:
            # Two run directories share an alias only if `options.index` sets it.
            location = f"{platform.node()}{get_committed_path(index_directory).resolve()}"
            alias = options.index or f"factpath-{hashlib.sha256(location.encode()).hexdigest()[:12]}"
            backend = ServerBackend(options.backend, credentials, alias)
            manifest |= {"url": credentials.url, "index": alias}
        shutil.copytree(corpus.path / "passages", staging_directory / "passages")
        if options.encoder:
            from factpath.search.dense import encode_sentences

            write_parts(staging_directory, encode_sentences(corpus, options.encoder))
        passages = _iter_passages(corpus.iter_batches("passages", PASSAGE_COLUMNS))
        backend.rebuild_index(progress.track_progress(passages, corpus.summary["rows"]["passages"], "Indexing"))
        (staging_directory / MANIFEST_FILENAME).write_text(json.dumps(manifest, indent=1))


def build_hit_table(hits: Sequence[Hit], top_k: int) -> pd.DataFrame:
    top_hits = sorted(hits, key=lambda hit: (-hit.score, hit.passage.number))[:top_k]
    columns = {name: pd.array([getattr(hit.passage, name) for hit in top_hits], "str") for name in PASSAGE_COLUMNS}
    return pd.DataFrame(columns | {"score": np.array([hit.score for hit in top_hits], float)})


def _validate_query(query: str, top_k: int) -> str:
    if not isinstance(query, str) or not query.strip():
        raise FactpathError("Give some words to search for.")
    if len(query) > MAX_QUERY_CHARACTERS:
        raise FactpathError(f"The search has {len(query)} characters, and the limit is {MAX_QUERY_CHARACTERS}.")
    if not isinstance(top_k, int | np.integer) or not 1 <= top_k <= MAX_HITS:
        raise FactpathError(f"top must be an integer from 1 to {MAX_HITS}, not {top_k!r}.")
    return query.encode(errors="replace").decode()


def _iter_passages(batches: Iterable[pa.Table]) -> Iterator[Passage]:
    offset = 0
    for batch in batches:
        columns = [batch[name].to_pylist() for name in PASSAGE_COLUMNS]
        yield from map(Passage, range(offset, offset + len(batch)), *columns, strict=True)
        offset += len(batch)


def _rerank_hits(query: str, hits: list[Hit]) -> list[Hit]:
    """Raise the scores of the first `RERANK_DEPTH` hits by their coverage of the terms and bigrams of `query`."""
    query_sequence = extract_search_terms(query)
    query_terms = set(query_sequence)
    query_bigrams = set(itertools.pairwise(query_sequence))
    texts = [hit.passage.text for hit in hits[:RERANK_DEPTH]]
    passages = [[extract_search_terms(text[start:end]) for start, end in find_sentence_spans(text)] for text in texts]
    sentence_count = sum(map(len, passages))
    frequencies = Counter(
        term for sentences in passages for terms in sentences for term in query_terms.intersection(terms)
    )
    idf_by_term = {term: math.log(1 + sentence_count / frequency) for term, frequency in frequencies.items()}
    total_idf = sum(idf_by_term.values()) or 1
    boosts = [0.0] * len(hits)
    for index, sentences in enumerate(passages):
        covered_idf = max(sum(idf_by_term[term] for term in query_terms.intersection(terms)) for terms in sentences)
        shared_bigrams = query_bigrams & {bigram for terms in sentences for bigram in itertools.pairwise(terms)}
        coverage_boost = TERM_COVERAGE_WEIGHT * covered_idf / total_idf
        order_boost = TERM_ORDER_WEIGHT * len(shared_bigrams) / max(len(query_bigrams), 1)
        boosts[index] = coverage_boost + order_boost
    return [Hit(hit.passage, hit.score + boost * hits[0].score) for hit, boost in zip(hits, boosts, strict=True)]
