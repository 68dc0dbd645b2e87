"""Rules that apply a relation word to its argument, in the direction that the word order implies."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from factpath.questions.language import lexicon
from factpath.questions.logic import forms
from factpath.questions.logic.forms import Form
from factpath.questions.parsing.context import Context
from factpath.questions.parsing.items import Category, Features, Item, Shape, get_gap, merge_items


class _Usage(NamedTuple):
    is_noun: bool
    is_subject: bool  # whether the argument is the subject of the verb, or the thing that the noun denotes


def apply_relation(context: Context, relation: Item, argument: Item) -> Iterator[Item]:
    """`borders` + `Peru`. If the argument's kind lacks the relation, a bridge may lead to one that has it."""
    if argument.operator not in ("", "not") or argument.shape is Shape.ASSERTION:
        return
    if argument.operator and relation.operator:
        return
    index = context.index
    if _is_ranking_criterion(context, relation, argument):
        form = replace(argument.form, measure=forms.Measure((2 * relation.property_id,)))
        yield merge_items(argument, relation, form=form)
        return
    common_features = _compute_attachment_features(context, relation, argument)
    directions = list_directions(context, relation, argument)
    for step, features in directions:
        form = _join_relation(context, relation, step, argument)
        is_pointless = (
            not relation.operator and isinstance(argument.form, forms.Join) and argument.form.step == step ^ 1
        )
        features += (
            ("join_returns", float(is_pointless and argument.form.step // 2 not in index.symmetric_properties)),
        )
        yield from _create_clause(context, relation, argument, form, step, features + common_features)
    if directions or relation.operator or argument.kinds & index.domains[2 * relation.property_id + 1]:
        return
    step = 2 * relation.property_id
    for bridge in context.bridge_finder.find_bridges(argument.kinds, index.domains[step]):
        if len(bridge.steps) == 1:
            form = forms.join(step, forms.join(bridge.steps[0], argument.form))
            is_verb = not _infer_usage(context, relation, argument).is_noun
            features = (
                ("join_bridged", 1.0),
                ("join_bridged_verb", float(is_verb)),
                *bridge.features,
                *common_features,
            )
            yield from _create_clause(context, relation, argument, form, step, features)


def list_directions(context: Context, relation: Item, argument: Item) -> list[tuple[int, Features]]:
    """Return the steps of `relation` that start at the kinds of `argument`, each with its features."""
    forward_step = 2 * relation.property_id
    steps = [step for step in (forward_step, forward_step + 1) if context.index.domains[step] & argument.kinds]
    if relation.property_id in context.index.symmetric_properties:
        return [(step, ()) for step in steps[:1]]
    expected_step = forward_step + (not _is_argument_head(context, relation, argument))
    feature = "direction_conflict" if len(steps) == 2 else "direction_conflict_typed"
    is_adjacent = relation.start == argument.end
    if (
        len(steps) == 1
        and not is_adjacent
        and _infer_usage(context, relation, argument) == _Usage(is_noun=True, is_subject=False)
    ):
        feature = "direction_conflict_noun"
        label = context.matcher.labels[relation.property_id]
        is_exact_verb = (label.is_verb or label.ends_with_preposition) and dict(relation.features)[
            "link_weakness"
        ] < 0.3
        if steps != [expected_step] and not is_exact_verb and relation.operator != "same":
            return []
    word = lexicon.get_lemma(context.sentence.tokens[relation.head[-1]].text)
    return [(step, () if step == expected_step else ((feature, 1.0), (f"direction:{word}", 1.0))) for step in steps]


def apply_sharing(context: Context, operator: Item, argument: Item) -> Iterator[Item]:
    """`the same country as` + `Lima`, where `operator` has the kinds of the shared noun."""
    for bridge in context.bridge_finder.find_bridges(argument.kinds, operator.kinds):
        if len(bridge.steps) == 1:
            form = _share_step(bridge.steps[0], argument.form)
            yield merge_items(argument, operator, bridge.features, head=operator.head, form=form, shape=Shape.CLAUSE)


def exclude_origin(form: Form) -> Form:
    """Exclude X from a path that leaves the name X by a step and returns by its inverse."""
    match form:
        case forms.Join(last_step, forms.Join(first_step, forms.Nodes() as origin)) if last_step == first_step ^ 1:
            return forms.Minus(form, origin, is_implied=True)
    return form


def _is_ranking_criterion(context: Context, relation: Item, argument: Item) -> bool:
    """Recognize `the largest country` + `by area`."""
    step = 2 * relation.property_id
    is_marked = relation.start > argument.start and context.sentence.get_tag(relation.start - 1) in ("by", "in")
    is_measure = context.index.is_numeric(step) and bool(context.index.domains[step] & argument.kinds)
    return is_marked and is_measure and isinstance(argument.form, forms.Extreme)


def _share_step(step: int, origin: Form) -> Form:
    return forms.Minus(forms.Join(step ^ 1, forms.Join(step, origin)), origin)


def _join_relation(context: Context, relation: Item, step: int, argument: Item) -> Form:
    if relation.operator == "same":
        return _share_step(step, argument.form)
    form = forms.join(step, argument.form)
    if relation.operator == "twice":
        return forms.join(step, form)
    is_where = context.sentence.interrogative == "location" and context.is_interrogative(relation)
    if is_where and context.matcher.labels[step // 2].is_locative and not step & 1:
        outer_form = forms.Join(step, form)
        if len(context.executor.find_nodes(outer_form)):
            return forms.Or(form, outer_form)
    return exclude_origin(form) if argument.property_id == relation.property_id else form


def _create_clause(
    context: Context, relation: Item, argument: Item, form: Form, step: int, features: Features
) -> Iterator[Item]:
    end_step = step if relation.operator == "same" else step ^ 1
    usage = _infer_usage(context, relation, argument)
    is_expected = not any(name.startswith("direction_conflict") for name, _ in features)
    is_negated = "not" in (relation.operator, argument.operator)
    yield merge_items(
        relation,
        argument,
        (*features, *context.compute_emptiness(form, argument)),
        category=Category.SET,
        form=form,
        kinds=context.refine_kinds(form, context.index.domains[end_step]),
        shape=Shape.PHRASE
        if usage.is_noun and not usage.is_subject and is_expected and relation.operator != "same"
        else Shape.CLAUSE,
        operator="not" if is_negated else "",
    )


def _compute_attachment_features(context: Context, relation: Item, argument: Item) -> Features:
    sentence = context.sentence
    connector = sentence.get_connector(*get_gap(relation, argument))
    follows_argument = relation.start > argument.start
    has_initial_head = argument.head.stop < argument.end and argument.shape is not Shape.NAME
    is_possessed = follows_argument and connector == "possessive" and not sentence.is_chinese
    # In `the capital of the country X borders`, `capital` is no operand of what precedes it.
    takes_later_argument = follows_argument and sentence.get_tag(relation.end) == "of" and connector != "be"
    is_noun = sentence.get_part_of_speech(relation.head[-1]) == "noun"
    is_compound = follows_argument and is_noun and connector in ("none", "by", "in")
    starts_with_noun = argument.shape in (Shape.NOUN, Shape.PHRASE) and argument.head.start == relation.end
    is_attributive = is_noun and starts_with_noun and not sentence.is_chinese and not context.has_focus(relation)
    # A Chinese noun follows its argument.
    is_attributive |= sentence.is_chinese and is_noun and not follows_argument and connector in ("in", "possessive")
    has_later_words = relation.end + 1 < len(sentence.tokens)
    return (
        ("possessor_is_phrase", float(is_possessed and has_initial_head)),
        ("conjunction_ignored", float(connector == "and")),
        ("argument_is_clause", float(argument.shape is Shape.CLAUSE)),
        ("argument_is_relation", float(argument.shape is Shape.NOUN and argument.property_id >= 0)),
        ("compound_of_phrase", float((is_compound and has_initial_head) or is_attributive)),
        ("relation_over_have", float(follows_argument and connector in ("have", "with") and not sentence.is_chinese)),
        ("noun_far_from_argument", float(takes_later_argument and has_later_words)),
    )


def _infer_usage(context: Context, relation: Item, argument: Item) -> _Usage:
    sentence = context.sentence
    gap_tags = sentence.tags[slice(*get_gap(relation, argument))]
    is_noun = sentence.get_part_of_speech(relation.head[-1]) == "noun" or context.is_interrogative(relation)
    next_tag = sentence.get_tag(relation.head.stop)
    if relation.start < argument.start:
        if context.has_focus(relation) or context.is_interrogative(relation) or next_tag == "of":
            return _Usage(is_noun=True, is_subject=False)
        is_introduced = sentence.get_tag(relation.start - 1) in ("have", "with") or not gap_tags
        if "by" in gap_tags:
            return _Usage(is_noun=False, is_subject=True)
        return _Usage(is_noun=is_noun or next_tag == "be", is_subject=next_tag == "be" or (is_noun and is_introduced))
    if "possessive" in gap_tags or context.has_focus(relation) or (is_noun and not gap_tags):
        return _Usage(is_noun=True, is_subject=False)
    is_oblique = sentence.is_chinese and sentence.get_tag(argument.start - 1) == "preposition"
    return _Usage(is_noun=is_noun or next_tag == "of", is_subject=next_tag != "by" and not is_oblique)


def _is_argument_head(context: Context, relation: Item, argument: Item) -> bool:
    """Return whether the word order makes `argument` the head of the relation's facts."""
    label = context.matcher.labels[relation.property_id]
    marker = context.sentence.get_tag(argument.start - 1)
    if context.is_interrogative(relation):
        return True
    if marker in ("from", "to") and not label.ends_with_preposition:
        return marker == "from"
    usage = _infer_usage(context, relation, argument)
    is_head_subject = label.ends_with_preposition or (label.is_verb and not usage.is_noun and not label.ends_with_by)
    return usage.is_subject == is_head_subject
