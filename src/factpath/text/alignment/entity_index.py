"""The entities of a corpus of encyclopedias, with their names, facts and interlanguage links."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from factpath.core.arrays import IntArray
from factpath.io.streams import Batch
from factpath.names.tokens import simplify_chinese
from factpath.store.table_directory import TableDirectory
from factpath.text.alignment.similarity import EntitySource
from factpath.text.readers.documents import BAIKE, WIKIPEDIA

# In order of precedence: a merged entity takes its identifier from the first source that has it.
LANGUAGE_BY_SOURCE = {"enwiki": "en", "en": "en", "zhwiki": "zh", "zh": "zh", BAIKE: "zh"}
ENTITY_KEY_COLUMNS = ["source", "title"]
MAX_REDIRECT_DEPTH = 3  # redirects may form chains and cycles
_LITERAL_PATTERN = r"\W*\d"  # a number or a date, unless an article has that title
_LATIN_NAME_PATTERN = re.compile(
    r"^[^（(。]{0,40}[（(](?:[^（()）：:]{0,6}[：:])?\s*([A-Za-z][A-Za-zÀ-ž .'’-]{2,})[，,；;）)]"
)
_SCHEMAS = {
    "entities": pa.schema(dict.fromkeys(["source", "title", "lead"], pa.string()) | {"names": pa.list_(pa.string())}),
    "facts": pa.schema(
        dict.fromkeys(["relation", "tail", "source", "document"], pa.string())
        | dict.fromkeys(["head_index", "tail_index"], pa.int64())
    ),
    "language_links": pa.schema(dict.fromkeys(["entity_index", "translation_index"], pa.int64())),
    "redirects": pa.schema(dict.fromkeys(["source", "title", "redirect"], pa.string())),
    "subjects": pa.schema(dict.fromkeys(["source", "document", "title", "subject"], pa.string())),
}


class TitleResolver:
    """Maps titles to their redirect targets, and documents to the titles of their subjects."""

    def __init__(self, redirects: pd.DataFrame, subjects: pd.DataFrame) -> None:
        self.target_by_title = dict(zip(_iter_entity_keys(redirects), redirects["redirect"], strict=True))
        self.subject_by_document = dict(zip(_iter_document_keys(subjects), subjects["subject"], strict=True))

    def resolve_title(self, source: str, title: str) -> str:
        for _ in range(MAX_REDIRECT_DEPTH):
            title = self.target_by_title.get((source, title), title)
        return title

    def get_subjects(self, rows: pd.DataFrame) -> list[str]:
        """Return the subject of each row's document, or "" if it has none."""
        return [self.subject_by_document.get(key, "") for key in _iter_document_keys(rows)]


class EntityLookup:
    """Maps a source and a title to a row index of `entities`, following redirects. An unknown title maps to -1."""

    def __init__(self, entities: pd.DataFrame, resolver: TitleResolver) -> None:
        self.resolver = resolver
        self.index_by_key = {key: index for index, key in enumerate(_iter_entity_keys(entities))}

    def find_entity(self, source: str, title: str) -> int:
        return self.index_by_key.get((source, self.resolver.resolve_title(source, title)), -1)

    def find_entities(self, sources: Iterable[str], titles: Iterable[str]) -> IntArray:
        return np.array([self.find_entity(*key) for key in zip(sources, titles, strict=True)], int)


@dataclass(frozen=True)
class EntityIndex:
    """The tables of `index_entities` in `directory`. Each is loaded on first use."""

    directory: TableDirectory

    @cached_property
    def entities(self) -> pd.DataFrame:
        return self.directory.read_table("entities")

    @cached_property
    def facts(self) -> pd.DataFrame:
        """`tail_index` is -1 where the tail is a literal."""
        return self.directory.read_table("facts")

    @cached_property
    def language_links(self) -> IntArray:
        """Pairs of entity indices, [links, 2]."""
        return self.directory.read_table("language_links").to_numpy(int)

    @cached_property
    def lookup(self) -> EntityLookup:
        resolver = TitleResolver(self.directory.read_table("redirects"), self.directory.read_table("subjects"))
        return EntityLookup(self.entities, resolver)

    def build_source(self, cluster_ids: IntArray, selected_clusters: IntArray, language: str) -> EntitySource:
        """Build one entity for each of `selected_clusters`, from the names, text and facts of all its members."""
        rows = pd.Index(selected_clusters).get_indexer(cluster_ids)
        names = [dict[str, None]() for _ in selected_clusters]
        texts = [""] * len(selected_clusters)
        for row, entity_names, lead in zip(rows, self.entities["names"], self.entities["lead"], strict=True):
            if row >= 0:
                names[row] |= dict.fromkeys(entity_names)
                texts[row] = texts[row] or simplify_chinese(lead)
        entity_facts = self.facts[self.facts["tail_index"] >= 0]
        relation_ids, _ = pd.factorize(entity_facts["relation"])
        facts = np.column_stack([rows[entity_facts["head_index"]], relation_ids, rows[entity_facts["tail_index"]]])
        return EntitySource(list(map(list, names)), texts, facts[(facts >= 0).all(axis=1)], language)


def index_entities(corpus: TableDirectory) -> Iterator[Batch]:
    """Yield the tables of an `EntityIndex`. Entities are the articles, and the heads and tails of the facts."""
    articles = add_source_column(corpus.read_table("articles"))
    facts = add_source_column(corpus.read_table("facts"))
    redirects = articles[articles["redirect"] != ""].drop_duplicates(ENTITY_KEY_COLUMNS)
    subjects = articles.assign(subject=_compute_subjects(articles))
    resolver = TitleResolver(redirects, subjects)
    facts["head"] = facts["head"].mask(facts["head"] == facts["title"], resolver.get_subjects(facts))
    facts["tail"] = [resolver.resolve_title(*key) for key in zip(facts["source"], facts["tail"], strict=True)]
    pages = articles.assign(title=resolver.get_subjects(articles))
    entities = _collect_entities(pages, facts)

    lookup = EntityLookup(entities, resolver)
    facts["head_index"] = lookup.find_entities(facts["source"], facts["head"])
    facts["tail_index"] = lookup.find_entities(facts["source"], facts["tail"])
    page_entities = lookup.find_entities(
        pages["source"], pages["title"].mask(pages["redirect"] != "", pages["redirect"])
    )
    other_wikis = pages["source"].map({"enwiki": "zhwiki", "zhwiki": "enwiki"})
    links = pd.DataFrame(
        {"entity_index": page_entities, "translation_index": lookup.find_entities(other_wikis, pages["translation"])}
    )
    tables = {
        "entities": entities.assign(names=_collect_names(entities, articles, page_entities)),
        "facts": facts,
        "language_links": links[(links >= 0).all(axis=1)],
        "redirects": redirects,
        "subjects": subjects,
    }
    for name, table in tables.items():
        schema = _SCHEMAS[name]
        yield name, pa.table({column: table[column].tolist() for column in schema.names}, schema=schema)


def add_source_column(rows: pd.DataFrame) -> pd.DataFrame:
    """Add `source`, a key of `LANGUAGE_BY_SOURCE`, and convert `title` to simplified characters."""
    source = rows["language"].mask(rows["site"] == WIKIPEDIA, rows["language"] + "wiki")
    return rows.assign(
        source=source.mask(rows["site"] == BAIKE, BAIKE),
        title=pd.array(list(map(simplify_chinese, rows["title"])), "str"),
    )


def _collect_entities(pages: pd.DataFrame, facts: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each source and title, with its longest `lead`, sorted by source precedence and title."""
    articles = pages[(pages["title"] != "") & (pages["lead"] != "")]
    articles = articles.iloc[np.argsort(-articles["lead"].str.len(), kind="stable")]
    entity_facts = facts[facts["linked"] | ~facts["tail"].str.match(_LITERAL_PATTERN)]
    heads = facts[["source", "head"]].set_axis(ENTITY_KEY_COLUMNS, axis=1)
    tails = entity_facts[["source", "tail"]].set_axis(ENTITY_KEY_COLUMNS, axis=1)
    entities = pd.concat([articles[[*ENTITY_KEY_COLUMNS, "lead"]], heads, tails])
    entities = entities.drop_duplicates(ENTITY_KEY_COLUMNS).fillna("")
    precedence = entities["source"].map(list(LANGUAGE_BY_SOURCE).index)
    return entities.assign(precedence=precedence).sort_values(["precedence", "title"], ignore_index=True)


def _collect_names(entities: pd.DataFrame, articles: pd.DataFrame, article_entities: IntArray) -> list[list[str]]:
    """Return each entity's title, the Latin name in its Chinese lead, and the names of its articles and redirects."""
    names = [
        [title, *_LATIN_NAME_PATTERN.findall(lead if LANGUAGE_BY_SOURCE[source] == "zh" else "")]
        for source, title, lead in zip(entities["source"], entities["title"], entities["lead"], strict=True)
    ]
    for entity, title, aliases, translation in zip(
        article_entities, articles["title"], articles["names"], articles["translation"], strict=True
    ):
        if entity >= 0:
            names[entity] += filter(None, [title, *aliases, translation])
    return names


def _compute_subjects(articles: pd.DataFrame) -> list[str]:
    """Return each article's subject: its title or, for a plain file, its id. Baike's homonyms get a numeric suffix.

    A row from a `langlinks.sql` dump has only a page id, so it takes the title of that page.
    """
    keys = list(_iter_document_keys(articles))
    title_by_document = {(source, document): title for source, document, title in keys if title}
    urls_by_title: dict[str, list[str]] = {}
    subjects = []
    for source, document, title in keys:
        is_plain_file = source == LANGUAGE_BY_SOURCE[source]
        subject = title or title_by_document.get((source, document), document if is_plain_file else "")
        if source == BAIKE and title and "://" in document:
            urls = urls_by_title.setdefault(title, [])
            if document not in urls:
                urls.append(document)
            if homonym_index := urls.index(document):
                subject += f" ({homonym_index + 1})"
        subjects.append(subject)
    return subjects


def _iter_entity_keys(rows: pd.DataFrame) -> Iterator[tuple[Any, Any]]:
    return zip(rows["source"], rows["title"], strict=True)


def _iter_document_keys(rows: pd.DataFrame) -> Iterator[tuple[Any, Any, Any]]:
    return zip(rows["source"], rows["document"], rows["title"], strict=True)
