"""Tokenization that ignores case, accents, character width and Chinese script."""

import re
import unicodedata
from functools import cache
from typing import Any

HAN_RANGES = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
CJK_RANGES = HAN_RANGES + "\u3041-\u3096\u30a1-\u30fa\uac00-\ud7af"
# Chinese has no spaces, so each of its characters is a token.
TOKEN_PATTERN = re.compile(f"[{CJK_RANGES}]|[^\\W_{CJK_RANGES}]+")
CJK_RUN_PATTERN = re.compile(f"[{CJK_RANGES}]+")
_HAN = re.compile(f"[{HAN_RANGES}]")
_LATIN_WORD = re.compile("[A-Za-z]+")
_NAMESPACE = re.compile(r"^concept[_:][a-z]+[_:]|^https?://.*[/#]")


class _FoldingTable(dict[int, str]):
    def __missing__(self, code_point: int) -> str:
        character = simplify_chinese(chr(code_point))
        decomposition = unicodedata.normalize("NFKD", character)
        if (
            character.isalnum()
            and not CJK_RUN_PATTERN.match(character)
            and all(map(unicodedata.combining, decomposition[1:]))
        ):
            character = decomposition[0]
        self[code_point] = character.lower()[0]
        return self[code_point]


_FOLDING_TABLE = _FoldingTable()


def fold_text(text: str) -> str:
    """Lowercase `text`, remove accents and simplify Chinese characters, preserving character offsets."""
    return text.lower() if text.isascii() else text.translate(_FOLDING_TABLE)


def tokenize_text(text: str) -> list[str]:
    return TOKEN_PATTERN.findall(fold_text(text))


def normalize_name(name: str) -> str:
    """Return the key that all spelling variants of `name` share."""
    return " ".join(tokenize_text(name))


def strip_namespace(label: str) -> str:
    """Return the local name of a NELL identifier or an IRI."""
    return _NAMESPACE.sub("", label)


def strip_qualifier(name: str) -> str:
    """Return `Mercury` for `Mercury (planet)`."""
    return re.sub(r"(?<=\S)\s*[(（].*", "", name)


def simplify_chinese(text: str) -> str:
    """Convert traditional Chinese characters to simplified ones."""
    return text if text.isascii() or not _HAN.search(text) else str(_load_converter().convert(text))


def detect_language(text: str) -> str:
    """Return `zh` or `en` from the start of `text`. Chinese quotes Latin words far more often than the reverse."""
    prefix = text[:2000]
    return "zh" if not prefix.isascii() and 2 * len(_HAN.findall(prefix)) > len(_LATIN_WORD.findall(prefix)) else "en"


@cache
def _load_converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
