"""What training questions teach about the words of one graph."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Threshold(NamedTuple):
    """A vague adjective's meaning, such as `property` > `value`."""

    property: str
    operator: str
    value: float


@dataclass(frozen=True)
class Vocabulary:
    """Keys are lemmas. Properties are given by label, so it stays valid when facts are added."""

    properties: dict[str, list[str]] = field(default_factory=dict)
    thresholds: dict[str, list[Threshold]] = field(default_factory=dict)
    ignored_words: frozenset[str] = frozenset()
