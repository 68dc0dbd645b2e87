"""The last step of a parse: a set becomes a list, a count, an aggregate, or a yes/no question."""

from collections.abc import Iterator

import numpy as np

from factpath.questions.language import lexicon, words
from factpath.questions.logic import forms
from factpath.questions.logic.forms import Form, Query
from factpath.questions.parsing.context import Context
from factpath.questions.parsing.items import Features, Item, Shape
from factpath.questions.parsing.set_rules import NAMING_WORDS

_EXISTENTIAL_WORDS = frozenset({"there", "any", "有", "有没有"})
_DISTINCT_WORDS = frozenset({"different", "distinct", "unique", "不同"})


def complete_query(context: Context, item: Item) -> Iterator[tuple[Query, Features]]:
    """Yield the queries for a set that covers the question, applying the operators that it left unused."""
    sentence = context.sentence
    operators = {sentence.tags[position] for position in item.skipped}
    if item.operator:
        return
    if sentence.is_boolean:
        is_existential = item.shape is Shape.PHRASE and any(
            token.text in _EXISTENTIAL_WORDS for token in sentence.tokens
        )
        if (item.shape is Shape.ASSERTION or is_existential) and operators.isdisjoint({"count", "sum", "average"}):
            yield forms.Exists(item.form), (("answer_is_boolean", 1.0),)
        return
    form = _exclude_mentioned_nodes(context, item) if "other" in operators else item.form
    features = _compute_focus_features(context, item)
    has_grouping = "each" in sentence.tags and any(
        isinstance(subform, forms.Count | forms.Extreme) for subform in forms.iterate_subforms(form)
    )
    if operators.isdisjoint({"count", "sum", "average"}):
        if item.shape is not Shape.NAME and not has_grouping:
            yield form, features + _compute_answer_features(context, item, form)
    elif "each" not in sentence.tags:
        for query, query_features in _list_aggregates(context, form, operators):
            yield query, features + query_features


def _list_aggregates(context: Context, form: Form, operators: set[str]) -> Iterator[tuple[Query, Features]]:
    is_empty = (("answer_is_empty", float(context.is_empty(form))),)
    if isinstance(form, forms.Having) and context.index.is_numeric(form.step ^ 1):
        form = forms.Join(form.step ^ 1, forms.Having(form.step ^ 1))
    is_named = any(token.text in NAMING_WORDS for token in context.sentence.tokens)
    if not (isinstance(form, forms.Join) and context.index.is_numeric(form.step)):
        if "count" in operators and "average" not in operators and (not isinstance(form, forms.Nodes) or is_named):
            is_value = len(nodes := context.executor.find_nodes(form)) and not np.isnan(context.index.numbers[nodes[0]])
            yield forms.Count(forms.drop_implied_exclusion(form)), (*is_empty, ("count_of_values", float(is_value)))
        if len(nodes := context.executor.find_nodes(form)) == 1 and not np.isnan(context.index.numbers[nodes[0]]):
            yield form, ()  # 是多少 asks for a value as well as for a count
        return
    asks_distinct = any(token.text in _DISTINCT_WORDS for token in context.sentence.tokens)
    if "count" in operators and "average" not in operators:
        yield forms.Count(form), (*is_empty, ("count_of_values", 0.0 if asks_distinct else 2.0))
    if asks_distinct and "count" in operators:
        return
    is_one_name = isinstance(form.source, forms.Nodes) and "average" not in operators and "sum" not in operators
    if is_one_name or len(context.executor.find_nodes(form.source)) <= 1 or context.is_empty(form):
        yield form, is_empty
    else:
        yield forms.Aggregate("AVG" if "average" in operators else "SUM", form.source, form.step), ()


def _list_mentioned_nodes(form: Form) -> list[forms.Nodes]:
    return [subform for subform in forms.iterate_subforms(form) if isinstance(subform, forms.Nodes)]


def _exclude_mentioned_nodes(context: Context, item: Item) -> Form:
    form = forms.drop_implied_exclusion(item.form)
    for nodes in _list_mentioned_nodes(form):
        if not context.is_empty(forms.And(form, nodes)):
            form = forms.subtract(form, nodes)
    return form


def _compute_focus_features(context: Context, item: Item) -> Features:
    sentence = context.sentence
    focus = [position for position in sentence.focus if position not in item.skipped]
    is_missed = bool(focus) and not any(position in item.head for position in focus)
    return (("focus_missed", float(is_missed)),)


def _compute_answer_features(context: Context, item: Item, form: Form) -> Features:
    sentence = context.sentence
    nodes = context.executor.find_nodes(form)
    mentioned = {node for subform in _list_mentioned_nodes(form) for node in subform.ids}
    is_echo = 0 < len(nodes) <= len(mentioned) and mentioned.issuperset(nodes.tolist())
    is_named_path = isinstance(form, forms.Join) and "bridge" not in dict(item.features)  # `X's child's parent`
    last_word = sentence.tokens[item.head[-1]].text
    has_superlative = len(item.head) > 1 and any(
        token.text in words.ADJECTIVES for token in sentence.tokens[item.head.start : item.head.stop]
    )
    is_unresolved = has_superlative and lexicon.get_lemma(last_word) == last_word and len(nodes) > 1
    return (
        ("answer_is_empty", float(not len(nodes))),
        ("answer_is_mentioned", float(is_echo and not is_named_path)),
        ("superlative_unresolved", float(is_unresolved)),
        *_compute_answer_type_features(context, item),
    )


def _compute_answer_type_features(context: Context, item: Item) -> Features:
    """Compare the answer with what `who`, `where`, `when` and `why` ask for."""
    interrogative = context.sentence.interrogative
    if not interrogative:
        return ()
    index = context.index
    numeric_properties = [
        index.properties[step // 2] for step in index.list_steps(item.kinds) if index.is_numeric(step ^ 1)
    ]
    if interrogative == "date":
        is_mismatch = not any(prop.is_year for prop in numeric_properties)
    else:
        is_mismatch = bool(numeric_properties)
    label_ids = [
        context.matcher.property_count + type_id
        for type_id, node_type in enumerate(index.types)
        if node_type.kinds & item.kinds
    ]
    label_ids += [item.property_id] if item.property_id >= 0 else []
    strengths = context.matcher.match_dimensions(
        (interrogative, "place") if interrogative == "location" else (interrogative,)
    )
    strength = float(np.max(strengths[label_ids], initial=0))
    return (
        ("answer_type_mismatch", float(is_mismatch and strength < 0.7)),
        ("answer_type_match", strength - 0.5 if interrogative != "person" else 0.0),
    )
