"""The embedded backend: tantivy, in a directory or in memory."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import tantivy
from tantivy import Filter, Occur, Query, TextAnalyzerBuilder, Tokenizer

from factpath.search.backend import Hit, Passage, build_search_fields

WRITER_HEAP_BYTES = 2**27
ANALYZERS = {
    "words": TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(60))
    .filter(Filter.lowercase())
    .filter(Filter.stopword("english"))
    .filter(Filter.stemmer("english"))
    .build(),
    "chinese": TextAnalyzerBuilder(Tokenizer.ngram(1, 2, False)).build(),
}


def extract_search_terms(text: str) -> list[str]:
    return [term for _, term in _extract_field_terms(text)]


def _extract_field_terms(text: str) -> list[tuple[str, str]]:
    fields = build_search_fields(text).items()
    return [(name, term) for name, content in fields for term in ANALYZERS[name].analyze(content) if " " not in term]


class TantivyBackend:
    def __init__(self, index_directory: Path | None) -> None:
        schema = tantivy.SchemaBuilder().add_unsigned_field("number", stored=True)
        for name in Passage._fields[1:]:
            schema.add_bytes_field(name, stored=True)
        for name in ANALYZERS:
            schema.add_text_field(name, tokenizer_name=name, index_option="freq")
        if index_directory:
            index_directory.mkdir(exist_ok=True)
        self.index = tantivy.Index(schema.build(), str(index_directory) if index_directory else None)
        self.index.config_reader("manual")
        for name, analyzer in ANALYZERS.items():
            self.index.register_tokenizer(name, analyzer)

    @staticmethod
    def can_open_index(index_directory: Path) -> bool:
        return (index_directory / "meta.json").exists() and tantivy.Index.is_compatible(str(index_directory))

    @classmethod
    def open_existing(cls, directory: Path) -> Self | None:
        """Open the index in `directory`, which may be read-only. Return None if tantivy cannot open its files."""
        with suppress(ValueError, OSError):
            return cls(directory) if cls.can_open_index(directory) else None
        # Even a reader opens a lock file for writing, so it gets a writable directory of symlinks. The reader maps
        # every segment into memory as it opens, and never reloads, so the symlinks are not needed afterwards.
        with suppress(ValueError, OSError), TemporaryDirectory(prefix="factpath-index-") as link_directory:
            for file in directory.resolve().iterdir():
                if file.suffix != ".lock":
                    Path(link_directory, file.name).symlink_to(file)
            return cls(Path(link_directory))
        return None

    def rebuild_index(self, passages: Iterable[Passage]) -> None:
        writer = self.index.writer(WRITER_HEAP_BYTES)
        try:
            writer.delete_all_documents()
            for passage_id, document, title, text in passages:
                entry = tantivy.Document()
                entry.add_unsigned("number", passage_id)
                entry.add_bytes("document", document.encode())
                entry.add_bytes("title", title.encode())
                entry.add_bytes("text", text.encode())
                for name, content in build_search_fields(f"{title}\n{text}").items():
                    entry.add_text(name, content)
                writer.add_document(entry)
            writer.commit()
        finally:
            writer.wait_merging_threads()
        self.index.reload()

    def search_passages(self, query: str, top_k: int) -> list[Hit]:
        terms = _extract_field_terms(query)
        clauses = [(Occur.Should, Query.term_query(self.index.schema, name, term, "freq")) for name, term in terms]
        searcher = self.index.searcher()
        if not clauses or not searcher.num_docs:
            return []
        hits = []
        for score, address in searcher.search(Query.boolean_query(clauses), min(top_k, searcher.num_docs), False).hits:
            passage_id, *texts = map(searcher.doc(address).get_first, Passage._fields)
            hits.append(Hit(Passage(int(passage_id or 0), *(bytes(text or b"").decode() for text in texts)), score))
        return hits
