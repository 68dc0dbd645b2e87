"""Logical forms, after lambda DCS (Liang, 2013). A `Form` denotes a set of nodes of a `GraphIndex`.

A *step* is a directed property: `2 * property` leads from head to tail, and `2 * property + 1` from tail to head.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Nodes:
    ids: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Members:
    """The members of a declared type, or of one that was induced from the relations."""

    type_id: int


@dataclass(frozen=True, slots=True)
class Having:
    """The nodes at which `step` starts."""

    step: int


@dataclass(frozen=True, slots=True)
class Join:
    """The nodes that `step` reaches from `source`."""

    step: int
    source: Form


@dataclass(frozen=True, slots=True)
class And:
    left: Form
    right: Form
    is_distributive: bool = False  # as in `borders A and B`: a later join applies to each operand


@dataclass(frozen=True, slots=True)
class Or:
    left: Form
    right: Form


@dataclass(frozen=True, slots=True)
class Minus:
    base: Form
    excluded: Form
    is_implied: bool = False  # as X is in `films directed by the director of X`; counts and rankings include it


@dataclass(frozen=True, slots=True)
class Measure:
    """The number at the end of `steps`, or with `counted` the number of its nodes that `steps` reach."""

    steps: tuple[int, ...]
    counted: Form | None = None


@dataclass(frozen=True, slots=True)
class Compare:
    """The nodes of `base` whose measure relates to constants, or to the measure of all nodes of a form."""

    base: Form
    measure: Measure
    operator: str  # <, <=, >, >=, `=` (any of the constants) or `between`
    reference: tuple[float, ...] | Form


@dataclass(frozen=True, slots=True)
class Extreme:
    """The nodes of `base` with the highest or lowest measure. With a `limit` of 1, all that tie are kept."""

    base: Form
    measure: Measure
    is_maximum: bool
    limit: int = 1


type Form = Nodes | Members | Having | Join | And | Or | Minus | Compare | Extreme


@dataclass(frozen=True, slots=True)
class Count:
    base: Form


@dataclass(frozen=True, slots=True)
class Aggregate:
    function: str  # SUM or AVG
    base: Form
    step: int


@dataclass(frozen=True, slots=True)
class Exists:
    base: Form


type Query = Form | Count | Aggregate | Exists


def iterate_subforms(query: Query) -> Iterator[Query]:
    """Yield `query` and every form within it."""
    yield query
    for name in ("source", "left", "right", "base", "excluded", "reference"):
        child = getattr(query, name, ())
        if not isinstance(child, tuple):
            yield from iterate_subforms(child)
    if isinstance(query, Compare | Extreme) and query.measure.counted:
        yield from iterate_subforms(query.measure.counted)


def join(step: int, source: Form) -> Form:
    if isinstance(source, And) and source.is_distributive:
        return And(join(step, source.left), join(step, source.right), is_distributive=True)
    return Join(step, source)


def intersect(base: Form, restriction: Form) -> Form:
    """Return `base` restricted. A superlative of `base` takes the widest scope: `the largest city` `in Peru`."""
    if isinstance(base, Extreme):
        return replace(base, base=intersect(base.base, drop_implied_exclusion(restriction)))
    if isinstance(base, Compare):
        return replace(base, base=intersect(base.base, restriction))
    if isinstance(restriction, And):
        restriction = replace(restriction, is_distributive=False)
    if isinstance(restriction, Minus) and restriction.is_implied:
        return replace(restriction, base=intersect(base, restriction.base))
    for general, specific in ((base, restriction), (restriction, base)):
        is_range = isinstance(general, Having) and isinstance(specific, Join) and general.step == specific.step ^ 1
        if is_range or general == specific:
            return specific
    return And(base, restriction)


def subtract(base: Form, excluded: Form) -> Form:
    if isinstance(base, Extreme):
        return replace(base, base=subtract(base.base, excluded))
    return Minus(base, excluded)


def drop_implied_exclusion(form: Form) -> Form:
    return form.base if isinstance(form, Minus) and form.is_implied else form
