"""The interface of a search backend, and the text normalization that all backends share."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from factpath.names.tokens import CJK_RUN_PATTERN, fold_text, simplify_chinese


class Passage(NamedTuple):
    number: int  # the passage's index in the corpus; stored indices use this field name
    document: str
    title: str
    text: str


class Hit(NamedTuple):
    passage: Passage
    score: float


class SearchBackend(Protocol):
    def rebuild_index(self, passages: Iterable[Passage]) -> None:
        """Replace all indexed passages. Until it returns, and if it fails, searches see the previous passages."""

    def search_passages(self, query: str, top_k: int) -> list[Hit]:
        """Return the `top_k` passages by BM25 for any term of `query`, which is never parsed as query syntax."""


def build_search_fields(text: str) -> dict[str, str]:
    """Split `text` into the fields `words`, for stemming, and `chinese`, for character unigrams and bigrams."""
    if text.isascii():
        return {"words": text}
    text = fold_text(simplify_chinese(text)).replace("’", "'")
    return {"words": CJK_RUN_PATTERN.sub(" ", text), "chinese": " ".join(CJK_RUN_PATTERN.findall(text))}
