"""A corpus's sentences, with their mentions linked to a graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import pyarrow as pa

from factpath.core import cluster, progress
from factpath.graph.graph import Graph
from factpath.io.identifiers import normalize_freebase_id
from factpath.io.streams import Batch
from factpath.names.tokens import normalize_name
from factpath.store.table_directory import TableDirectory, batch_rows
from factpath.text.linking import UNLINKED, EntityLinker, Mention
from factpath.text.recognition import MentionOptions, RecognizedText, recognize_entities
from factpath.text.sentences import Span

MAX_PASSAGES_FOR_PRIORS = 10_000
# `entity` is empty for a mention that was left unlinked.
MENTION_LIST_TYPE = pa.list_(
    pa.struct([("start", pa.int32()), ("end", pa.int32()), ("kind", pa.string()), ("entity", pa.string())])
)
SENTENCE_SCHEMA = pa.schema(
    [
        ("document", pa.string()),
        ("title", pa.string()),
        ("subject", pa.string()),  # the entity that the document is about, if any
        ("passage", pa.int64()),  # the row index in the corpus's `passages`
        ("start", pa.int32()),  # the character offset in that passage
        ("place", pa.int32()),  # the sentence's index in its document
        ("text", pa.string()),
        ("mentions", MENTION_LIST_TYPE),
        ("label", pa.string()),
        ("test", pa.bool_()),
    ]
)


class _Origin(NamedTuple):
    document: str
    title: str
    subject: str


class _Sentence(NamedTuple):
    start: int
    text: str
    mentions: list[tuple[int, int, str, str]]  # rows of `MENTION_LIST_TYPE`


class _Passage(NamedTuple):
    origin: _Origin
    sentences: list[_Sentence]
    label: str = ""
    is_test: bool = False


def link_corpus(corpus: TableDirectory, graph: Graph, options: MentionOptions) -> Iterator[Batch]:
    """Yield batches of `sentences`."""
    linker = EntityLinker(graph)
    texts = chain.from_iterable(batch["text"].to_pylist() for batch in corpus.iter_batches("passages", ["text"]))
    sample_texts = islice(texts, MAX_PASSAGES_FOR_PRIORS)
    linker.fit_priors([match.key for text in sample_texts for match in linker.matcher.find_matches(text[:500])])
    passages = chain.from_iterable(
        cluster.parallel_imap(partial(_link_batch, linker, options), corpus.iter_batches("passages"))
    )
    rows = _iter_sentence_rows(
        progress.track_progress(passages, corpus.summary["rows"]["passages"], "Linking mentions")
    )
    yield from batch_rows((("sentences", row) for row in rows), {"sentences": SENTENCE_SCHEMA})


def _iter_sentence_rows(passages: Iterable[_Passage]) -> Iterator[tuple[Any, ...]]:
    """Yield rows of `SENTENCE_SCHEMA`. The indices continue across batches, so the workers cannot assign them."""
    origin = None
    sentence_index = 0
    for passage_index, passage in enumerate(passages):
        if origin != passage.origin:
            origin = passage.origin
            sentence_index = 0
        for start, text, mentions in passage.sentences:
            yield *passage.origin, passage_index, start, sentence_index, text, mentions, passage.label, passage.is_test
            if not passage.label:
                sentence_index += 1


def _link_batch(linker: EntityLinker, options: MentionOptions, batch: pa.Table) -> list[_Passage]:
    find_subject = cache(partial(_find_subject, linker))
    passages = batch.to_pylist()
    linked_passages = []
    for passage, (sentence_spans, ner_mentions) in zip(passages, _recognize_passages(passages, options), strict=True):
        text = passage["text"]
        subject = find_subject(passage["document"], passage["title"])
        origin = _Origin(passage["document"], passage["title"], linker.labels[subject])
        if passage["label"]:
            sentence = _build_labeled_sentence(linker, passage)
            linked_passages.append(_Passage(origin, [sentence], passage["label"], passage["test"]))
            continue
        use_matcher = options.matcher or getattr(options, passage["language"]) is None
        mentions = _collect_mentions(linker, passage, ner_mentions, use_matcher=use_matcher)
        entities = linker.link_mentions(mentions, text, document_entity=subject)
        sentences = []
        for start, end in _merge_split_sentences(sentence_spans, mentions):
            sentence_mentions = [
                (mention.start - start, mention.end - start, mention.ner_type, linker.labels[entity])
                for mention, entity in zip(mentions, entities, strict=True)
                if start <= mention.start and mention.end <= end
            ]
            sentences.append(_Sentence(start, text[start:end], sentence_mentions))
        linked_passages.append(_Passage(origin, sentences))
    return linked_passages


def _build_labeled_sentence(linker: EntityLinker, passage: dict[str, Any]) -> _Sentence:
    """Use the passage's links as its mentions, even if their targets are not in the graph."""
    mentions = []
    for link in passage["links"]:
        entity = linker.entity_id_by_label.get(link["target"])
        mentions.append((link["start"], link["end"], "", link["target"] if entity is None else linker.labels[entity]))
    return _Sentence(0, passage["text"], mentions)


def _recognize_passages(passages: list[dict[str, Any]], options: MentionOptions) -> Iterator[RecognizedText]:
    """Run each language's spaCy pipeline on its passages, and yield the results in the order of `passages`."""
    pipeline_names = [None if passage["label"] else getattr(options, passage["language"]) for passage in passages]
    texts_by_pipeline = defaultdict(list)
    for passage, pipeline_name in zip(passages, pipeline_names, strict=True):
        texts_by_pipeline[pipeline_name].append(passage["text"])
    results_by_pipeline = {name: recognize_entities(texts, name) for name, texts in texts_by_pipeline.items()}
    return (next(results_by_pipeline[name]) for name in pipeline_names)


def _find_subject(linker: EntityLinker, document: str, title: str) -> int:
    """Return the entity whose identifier is the id or file name of `document`, or whose name is `title`."""
    for label in (normalize_freebase_id(document), document.rpartition("/")[2]):
        if label in linker.entity_id_by_label:
            return linker.entity_id_by_label[label]
    return linker.find_entity(title)


def _collect_mentions(
    linker: EntityLinker, passage: dict[str, Any], ner_mentions: list[Mention], *, use_matcher: bool
) -> list[Mention]:
    """Return sorted, non-overlapping mentions. Links have precedence, and then longer spans.

    Thus the NER span `Paris Hilton` suppresses the match `Paris`, and a full name replaces a truncated NER span.
    """
    text = passage["text"]
    links = [_convert_link(linker, link, text) for link in passage["links"]]
    matches = [Mention(*match) for match in linker.matcher.find_matches(text)] if use_matcher else []
    if not links and not ner_mentions:
        return matches
    is_covered = bytearray(len(text))
    mentions = []
    for mention in [*links, *sorted([*ner_mentions, *matches], key=lambda mention: mention.start - mention.end)]:
        if not any(is_covered[mention.start : mention.end]):
            is_covered[mention.start : mention.end] = b"\1" * (mention.end - mention.start)
            mentions.append(mention)
    return sorted(mentions)


def _convert_link(linker: EntityLinker, link: dict[str, Any], text: str) -> Mention:
    entity = linker.find_entity(link["target"])
    name = link["target"] if entity == UNLINKED else text[link["start"] : link["end"]]
    return Mention(link["start"], link["end"], normalize_name(name), entity=entity)


def _merge_split_sentences(spans: list[Span], mentions: list[Mention]) -> list[Span]:
    """Merge adjacent sentences whose boundary is inside a mention."""
    merged_spans: list[Span] = []
    for start, end in spans:
        if merged_spans and any(mention.start < start < mention.end for mention in mentions):
            start, _ = merged_spans.pop()
        merged_spans.append((start, end))
    return merged_spans
