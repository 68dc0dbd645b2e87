"""Rules that combine two sets: restriction, apposition, negation and coordination."""

import math
from collections.abc import Iterator
from dataclasses import replace

from factpath.questions.language import words
from factpath.questions.language.segmentation import Role
from factpath.questions.logic import forms
from factpath.questions.logic.forms import Form
from factpath.questions.parsing.bridges import Bridge
from factpath.questions.parsing.context import Context
from factpath.questions.parsing.items import Features, Item, Shape, get_gap, merge_items
from factpath.questions.parsing.relation_rules import exclude_origin

NAMING_WORDS = frozenset({"named", "called", "名为", "名叫", "叫", "叫做", "为名", "称为"})
_PREPOSITIONS = frozenset({"in", "have", "with", "from", "to", "preposition", "by"})


def combine_sets(context: Context, left: Item, right: Item) -> Iterator[Item]:
    connector = context.sentence.get_connector(left.end, right.start)
    if left.operator == "or":
        return
    is_parallel = left.kinds & right.kinds and (left.shape is Shape.NAME) == (right.shape is Shape.NAME)
    if right.operator == "or":
        if is_parallel:
            yield _coordinate_sets(left, right, forms.Or(left.form, right.form), "conjunction")
        return
    if connector == "and" and is_parallel and left.shape is right.shape and not left.operator and not right.operator:
        yield _coordinate_sets(left, right, forms.Or(left.form, right.form), "conjunction_as_union")
        if left.shape in (Shape.NAME, Shape.CLAUSE):
            form = forms.And(left.form, right.form, is_distributive=left.shape is Shape.NAME)
            yield _coordinate_sets(left, right, form, "conjunction")
        if left.shape is not Shape.PHRASE:
            return
    is_right_head = _is_right_head_expected(context, left, right, connector)
    for head, dependent in ((left, right), (right, left)):
        if dependent.operator and dependent is left and not context.sentence.is_chinese:  # `no red cars`
            continue
        if dependent.shape is not Shape.ASSERTION and not (head.operator and dependent.operator):
            features = (
                ("head_reversed", float((head is right) != is_right_head)),
                ("attachment_distance", compute_attachment_distance(context, head, dependent, connector)),
                ("conjunction_ignored", float(connector == "and" and dependent.shape is not Shape.CLAUSE) / 2),
            )
            yield from _restrict_set(context, head, dependent, features)


def _is_relational_noun(item: Item) -> bool:
    return item.shape is Shape.NOUN and item.property_id >= 0


def _coordinate_sets(left: Item, right: Item, form: Form, feature: str) -> Item:
    return merge_items(left, right, ((feature, 1.0),), form=form, kinds=left.kinds | right.kinds)


def _is_right_head_expected(context: Context, left: Item, right: Item, connector: str) -> bool:
    if context.has_focus(left) != context.has_focus(right):
        return context.has_focus(right)
    if context.sentence.is_boolean and left.shape in (Shape.NAME, Shape.ASSERTION):
        return False
    gap_tokens = context.sentence.tokens[left.end : right.start]
    if any(token.text in words.POSTPOSITIONS for token in gap_tokens):
        return True
    is_compound = connector == "none" and right.shape in (Shape.NOUN, Shape.PHRASE) and not right.operator
    is_address = context.sentence.is_chinese and left.shape is right.shape is Shape.NAME
    return connector == "possessive" or is_address or (is_compound and left.shape is not Shape.PHRASE)


def compute_attachment_distance(context: Context, head: Item, dependent: Item, connector: str) -> float:
    """A modifier usually attaches to the nearest noun, unless `and` or the main verb introduces it."""
    is_main_verb = (
        connector in ("have", "be", "do") and "relative" not in context.sentence.tags[slice(*get_gap(head, dependent))]
    )
    if connector == "and" or (context.has_focus(head) and is_main_verb):
        return 0.0
    start, end = (head.head.stop, dependent.start) if head.start < dependent.start else (dependent.end, head.head.start)
    return math.log1p(sum(token.role is Role.CONTENT for token in context.sentence.tokens[start:end]))


def _restrict_set(context: Context, head: Item, dependent: Item, features: Features) -> Iterator[Item]:
    connector = context.sentence.get_connector(*get_gap(head, dependent))
    is_subject = head.start < dependent.start or (dependent.shape is Shape.PHRASE and connector in ("none", "be"))
    if head.shape in (Shape.NAME, Shape.ASSERTION) and context.sentence.is_boolean and is_subject:
        yield from _assert_predicate(context, head, dependent, features)
    if head.shape in (Shape.ASSERTION, Shape.CLAUSE):
        return
    if head.kinds & dependent.kinds:
        yield from _intersect_sets(context, head, dependent, features)
    is_named = any(token.text in NAMING_WORDS for token in context.sentence.tokens[slice(*get_gap(head, dependent))])
    if is_named or (head.shape is Shape.NAME and dependent.shape is not Shape.NAME):
        return
    if _is_relational_noun(head) and connector in ("of", "possessive"):  # `apply_relation` covers this
        return
    for bridge in context.bridge_finder.find_bridges(dependent.kinds, head.kinds):
        restriction = _cross_bridge(context, bridge, head, dependent, is_possessive=connector in ("have", "with"))
        bridge_features = features + _compute_bridge_features(context, bridge, head, dependent)
        if head.shape is Shape.NAME:
            yield from _qualify_name(context, head, dependent, restriction, (("qualified_name", 1.0), *bridge_features))
        else:
            yield _create_phrase(context, head, dependent, restriction, bridge_features)


def _intersect_sets(context: Context, head: Item, dependent: Item, features: Features) -> Iterator[Item]:
    connector = context.sentence.get_connector(*get_gap(head, dependent))
    shapes = {head.shape, dependent.shape}
    if shapes == {Shape.NAME, Shape.NOUN} and (head.shape is Shape.NAME or not dependent.operator):
        if head.shape is Shape.NAME:
            yield from _appose_noun(context, head, dependent)
        return
    is_unscoped = isinstance(dependent.form, forms.Extreme) and isinstance(dependent.form.base, forms.Having)
    if head.shape is Shape.NAME or is_unscoped or (dependent.shape is Shape.NAME and not dependent.operator):
        return
    is_prepositional = connector in _PREPOSITIONS | {"of", "possessive"} and dependent.shape is not Shape.CLAUSE
    if dependent.shape is Shape.NOUN and dependent.property_id >= 0 and connector in ("have", "with"):
        return
    features += (
        ("intersection_of_nouns", float(Shape.CLAUSE not in shapes and connector not in ("be", "none"))),
        ("intersection_over_preposition", float(is_prepositional)),
    )
    item = _create_phrase(context, head, dependent, dependent.form, features)
    yield item if dependent.operator else item._replace(kinds=head.kinds & dependent.kinds)


def _appose_noun(context: Context, name: Item, noun: Item) -> Iterator[Item]:
    """`the city` + `Paris`. With a negated noun, the result is negated: `where English` `is not official`."""
    connector = context.sentence.get_connector(*get_gap(name, noun))
    is_relation = noun.property_id >= 0
    is_detached = connector in _PREPOSITIONS | {"possessive", "do"} or (is_relation and connector == "of")
    is_detached = is_detached or (connector == "be" and isinstance(noun.form, forms.Members | forms.Having))
    is_first = "apposition" not in dict(name.features)
    is_sound = is_first and not is_relation and not is_detached and (connector != "of" or noun.score == 0)
    features = (
        ("apposition", float(is_sound)),
        ("apposition_of_relation", float(is_relation)),
        ("apposition_over_preposition", float(is_detached)),
    )
    if not noun.operator or (noun.operator == "not" and connector == "be"):
        for item in _qualify_name(context, name, noun._replace(operator=""), noun.form, features):
            yield item._replace(head=range(item.start, item.end), operator=name.operator or noun.operator)


def _qualify_name(
    context: Context, name: Item, dependent: Item, restriction: Form, features: Features
) -> Iterator[Item]:
    """`Paris` + `Texas`: keep the namesakes that fit."""
    if not dependent.operator and (form := _filter_names(context, name.form, restriction)):
        kinds = name.kinds & dependent.kinds if dependent.shape is Shape.NOUN else name.kinds
        yield merge_items(name, dependent, features, form=form, kinds=kinds)


def _filter_names(context: Context, form: Form, restriction: Form) -> Form | None:
    """Return the names of `form` within `restriction`, or None if one of them has no such namesake."""
    if isinstance(form, forms.And | forms.Or):
        left, right = (_filter_names(context, operand, restriction) for operand in (form.left, form.right))
        return replace(form, left=left, right=right) if left and right else None
    nodes = context.executor.find_nodes(forms.And(form, restriction))
    return forms.Nodes(tuple(nodes.tolist())) if len(nodes) else None


def _assert_predicate(context: Context, subject: Item, predicate: Item, features: Features) -> Iterator[Item]:
    """`Is Lima` + `in Peru`. Whether the result is empty is the answer, so it is no feature."""
    connector = context.sentence.get_connector(*get_gap(subject, predicate))
    restrictions: list[tuple[Form, Features]] = []
    is_classification = predicate.shape is not Shape.CLAUSE and connector in ("article", "be")
    if is_classification or (subject.kinds & predicate.kinds and predicate.shape is not Shape.NAME):
        restrictions.append((predicate.form, ()))
    if not is_classification:
        restrictions += [
            (_follow_steps(bridge.steps, predicate.form), _compute_bridge_features(context, bridge, subject, predicate))
            for bridge in context.bridge_finder.find_bridges(predicate.kinds, subject.kinds)
        ]
    for restriction, rule_features in restrictions:
        form = forms.Minus(subject.form, restriction) if predicate.operator else forms.And(subject.form, restriction)
        yield merge_items(subject, predicate, features + rule_features, form=form, shape=Shape.ASSERTION)


def _create_phrase(context: Context, head: Item, dependent: Item, restriction: Form, features: Features) -> Item:
    if dependent.operator:
        form = forms.subtract(head.form, restriction)
    elif _is_induced_type(context, head.form):  # it only checks the kinds
        form = replace(restriction, is_distributive=False) if isinstance(restriction, forms.And) else restriction
    elif _is_induced_type(context, restriction):
        form = head.form
    else:
        form = forms.intersect(head.form, restriction)
    features += context.compute_emptiness(form, head, dependent) if not context.is_empty(restriction) else ()
    if restriction is not dependent.form:
        features += context.compute_emptiness(restriction, dependent)
    return merge_items(head, dependent, features, form=form, shape=Shape.PHRASE)


def _is_induced_type(context: Context, form: Form) -> bool:
    return isinstance(form, forms.Members) and not context.index.types[form.type_id].label


def _cross_bridge(context: Context, bridge: Bridge, head: Item, dependent: Item, *, is_possessive: bool) -> Form:
    source = dependent.form
    is_ranked = isinstance(source, forms.Extreme) and isinstance(source.base, forms.Members | forms.Having)
    if is_ranked and is_possessive and not isinstance(head.form, forms.Extreme):
        # `which of these countries has the largest city` ranks only their cities.
        inverse_steps = tuple(step ^ 1 for step in reversed(bridge.steps))
        source = forms.intersect(source, _follow_steps(inverse_steps, head.form))
    form = _follow_steps(bridge.steps, source)
    return exclude_origin(form) if "also" in context.sentence.tags else form


def _follow_steps(steps: tuple[int, ...], form: Form) -> Form:
    for step in steps:
        form = forms.join(step, form)
    return form


def _compute_affinity(context: Context, bridge: Bridge, head: Item) -> float:
    """Return how well the head noun names the last relation, as `author` names `written by`."""
    strengths = context.strengths.get(head.head[-1])
    return 0.0 if strengths is None or head.shape is Shape.NAME else float(strengths[bridge.steps[-1] // 2] > 0.3)


def _compute_bridge_features(context: Context, bridge: Bridge, head: Item, dependent: Item) -> Features:
    sentence = context.sentence
    connector = sentence.get_connector(*get_gap(head, dependent))
    is_locative = "in" in (connector, sentence.get_tag(dependent.end), sentence.get_tag(dependent.start - 1))
    is_returning = isinstance(dependent.form, forms.Join) and dependent.form.step == bridge.steps[0] ^ 1
    is_untyped_name = dependent.shape is Shape.NAME and not context.index.has_declared_kind(dependent.kinds)
    is_predicate = (
        not bridge.is_junction
        and dependent.shape is Shape.CLAUSE
        and connector in ("none", "relative", "be", "and", "do")
    )
    return (
        *bridge.features,
        ("bridge_role_as_location", dict(bridge.features)["bridge_is_role"] * is_locative),
        (
            "bridge_lacks_value",
            float(is_untyped_name and context.is_empty(forms.join(bridge.steps[0], dependent.form))),
        ),
        (
            "bridge_not_locative",
            float(is_locative and not bridge.is_locative and not bridge.is_junction and not is_untyped_name),
        ),
        ("bridge_over_copula", float(connector in ("be", "article") and not is_locative)),
        ("bridge_from_relation", float(_is_relational_noun(head) or _is_relational_noun(dependent))),
        ("bridge_affinity", _compute_affinity(context, bridge, head)),
        ("bridge_returns", float(is_returning and "also" in sentence.tags)),
        ("bridge_to_clause", float(is_predicate)),
    )
