"""The items of the chart: partial parses of a span of tokens."""

import enum
from typing import Any, NamedTuple

from factpath.questions.logic.forms import Form
from factpath.questions.parsing.priors import PRIOR_WEIGHTS

type Features = tuple[tuple[str, float], ...]


class Category(enum.IntEnum):
    """A rule takes its operands in this order, whatever their order in the question."""

    OPERATOR = enum.auto()  # not, or, same
    MODIFIER = enum.auto()  # a superlative, a comparison or a number
    RELATION = enum.auto()
    SET = enum.auto()


class Shape(enum.Enum):
    """What heads an item of the category SET."""

    NAME = enum.auto()
    NOUN = enum.auto()  # a type, or a relation without an argument
    PHRASE = enum.auto()  # a restricted noun, or a relational noun with its argument
    CLAUSE = enum.auto()  # a predicate such as `borders Peru`, which nothing modifies
    ASSERTION = enum.auto()  # a name with what a yes/no question claims about it


class Modifier(NamedTuple):
    operator: str  # max, min, or an operator of `Compare`
    dimensions: tuple[str, ...] = ()  # of the adjective
    can_count: bool = False
    step: int | None = None
    reference: tuple[float, ...] | Form | None = None
    reference_kinds: int = 0
    counted: Form | None = None
    counted_kinds: int = 0
    limit: int = 1

    @property
    def is_extreme(self) -> bool:
        return self.operator in ("max", "min")

    @property
    def is_number(self) -> bool:
        return self.operator == "=" and self.reference is not None and self.step is None and self.counted is None


class Item(NamedTuple):
    category: Category
    start: int  # the indices of the first token that is used, and after the last
    end: int
    head: range  # the tokens of the head word
    score: float = 0.0  # by `PRIOR_WEIGHTS`
    features: Features = ()
    skipped: tuple[int, ...] = ()  # the unused tokens
    labels: tuple[int, ...] = ()  # the ids of the `SchemaMatcher` labels that are used
    form: Any = None  # a `Form`, for a SET
    kinds: int = 0
    shape: Shape | None = None
    property_id: int = -1  # of a RELATION, or of the relation that heads a SET
    modifier: Any = None  # a `Modifier`, for a MODIFIER
    operator: str = ""  # that of an OPERATOR, or one that is attached to this item but not yet applied

    def add_features(self, features: Features, **changes: Any) -> Item:
        return self._replace(score=self.score + score_features(features), features=self.features + features, **changes)


def score_features(features: Features) -> float:
    return sum(PRIOR_WEIGHTS.get(name, 0.0) * value for name, value in features)


def merge_items(head: Item, dependent: Item, features: Features = (), /, **changes: Any) -> Item:
    """Return `head` extended over the adjacent `dependent`."""
    return head._replace(
        start=min(head.start, dependent.start),
        end=max(head.end, dependent.end),
        score=head.score + dependent.score + score_features(features),
        features=head.features + dependent.features + features,
        skipped=head.skipped + dependent.skipped,
        labels=head.labels + dependent.labels,
        **changes,
    )


def get_gap(first: Item, second: Item) -> tuple[int, int]:
    """Return the span of the tokens between two items."""
    return min(first.end, second.end), max(first.start, second.start)
