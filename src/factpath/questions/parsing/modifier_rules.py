"""Rules for superlatives, comparisons and numbers. A `Modifier` collects its operands, then applies to a set."""

from collections.abc import Iterator
from dataclasses import replace

from factpath.questions.language import words
from factpath.questions.language.segmentation import Role
from factpath.questions.logic import forms
from factpath.questions.logic.forms import Form, Measure
from factpath.questions.parsing.context import Context
from factpath.questions.parsing.items import Category, Features, Item, Modifier, Shape, get_gap, merge_items
from factpath.questions.parsing.relation_rules import list_directions
from factpath.questions.parsing.set_rules import compute_attachment_distance

MAX_IMPLICIT_ATTRIBUTES = 3
MIN_DIMENSION_STRENGTH = 0.25
_AGE_DIMENSIONS = words.ADJECTIVES["old"].dimensions
_REVERSED_OPERATORS = {"max": "min", "min": "max", "<": ">", ">": "<"}


def combine_modifiers(context: Context, left: Item, right: Item) -> Iterator[Item]:
    """`more than` + `5`, `top` + `3`, `3` + `or 4`, `between 1` + `and 5`."""
    first, second = left.modifier, right.modifier
    if left.operator or right.operator == "not":
        return
    if second.is_number and isinstance(first.reference, tuple):
        is_alternative = right.operator == "or" and first.operator == "="
        is_pair = context.sentence.get_connector(left.end, right.start) in ("and", "to") and len(first.reference) == 1
        if is_alternative or (is_pair and first.operator in ("=", "between")):
            operator = "=" if is_alternative else "between"
            is_range = (
                first.operator == "between" or "between" in context.sentence.tags or "to" in context.sentence.tags
            )
            if is_alternative or is_range:
                modifier = first._replace(operator=operator, reference=first.reference + second.reference)
                yield merge_items(left, right, modifier=modifier)
        return
    if right.operator:
        return
    for item, other in ((left, right), (right, left)):
        modifier = item.modifier
        if not other.modifier.is_number or len(other.modifier.reference) > 1:
            continue
        [number] = other.modifier.reference
        if modifier.is_extreme and number >= 1 and number.is_integer():
            yield merge_items(item, other, modifier=modifier._replace(limit=int(number)))
        elif not modifier.is_extreme and modifier.reference is None:
            yield merge_items(item, other, modifier=modifier._replace(reference=(number,)))
    if first == Modifier("max", can_count=True, limit=first.limit) and second.is_extreme and first.limit > 1:
        yield merge_items(right, left, modifier=second._replace(limit=first.limit))


def attach_relation(context: Context, item: Item, relation: Item) -> Iterator[Item]:
    """`largest` + `population`, or `borders` + `the most countries`."""
    modifier = item.modifier
    if modifier.step is not None or relation.operator or item.operator:
        return
    step = 2 * relation.property_id
    connector = context.sentence.get_connector(*get_gap(item, relation))
    gap_features = (("modifier_gap", float(connector in ("have", "with", "and", "relative"))),)
    if context.index.is_numeric(step):
        is_detached = relation.start < item.start and modifier.is_extreme and _precedes_noun(context, item)
        is_detached = is_detached and (connector != "none" or not context.sentence.is_chinese)
        if modifier.counted is None and connector not in ("have", "with") and not is_detached:
            yield merge_items(item, relation, gap_features, modifier=modifier._replace(step=step))
    elif modifier.counted is not None:
        for inverse_step, features in list_directions(context, relation, item._replace(kinds=modifier.counted_kinds)):
            is_symmetric = relation.property_id in context.index.symmetric_properties
            step = inverse_step if is_symmetric else inverse_step ^ 1
            yield merge_items(item, relation, features + gap_features, modifier=modifier._replace(step=step))


def attach_set(context: Context, item: Item, operand: Item) -> Iterator[Item]:
    """Make `operand` what `item` compares with, what it counts, or what it applies to."""
    modifier = item.modifier
    sentence = context.sentence
    if item.operator == "or" or operand.operator or operand.shape is Shape.ASSERTION:
        return
    is_complete = modifier.is_extreme or modifier.reference is not None
    if not is_complete and "than" in sentence.tags[min(item.end, max(operand.start - 1, 0)) : operand.start]:
        is_ambiguous = "any" in sentence.tags[item.end : operand.start]  # than each of them, or than at least one
        yield merge_items(
            item,
            operand,
            (("comparison_with_any", float(is_ambiguous)),),
            modifier=modifier._replace(reference=operand.form, reference_kinds=operand.kinds),
        )
    elif modifier.operator in "<>" and not is_complete and isinstance(operand.form, forms.Or):
        extreme = modifier._replace(operator="max" if modifier.operator == ">" else "min")
        yield from _apply_modifier(context, item._replace(modifier=extreme), operand)
    if not is_complete:
        return
    precedes_operand = item.start < operand.start
    is_limit = modifier.is_number and modifier.reference[0] >= 1 and modifier.reference[0].is_integer()
    if is_limit and precedes_operand and isinstance(operand.form, forms.Extreme):
        yield merge_items(operand, item, form=replace(operand.form, limit=int(modifier.reference[0])))
    if modifier.can_count and modifier.step is None and modifier.counted is None:
        is_adjacent = sentence.get_connector(*get_gap(item, operand)) in ("none", "possessive")
        if is_adjacent and (precedes_operand or sentence.is_chinese):
            yield from _attach_counted_set(context, item, operand)
    yield from _apply_modifier(context, item, operand)


def convert_to_set(context: Context, item: Item) -> Iterator[Item]:
    """Apply a complete modifier to all nodes that have its step, as in `what has the largest area`."""
    modifier = item.modifier
    if modifier.step is not None and _is_applicable(modifier):
        form = _create_form(context, modifier, forms.Having(modifier.step), Measure((modifier.step,), modifier.counted))
        kinds = context.index.domains[modifier.step]
        changes = {"category": Category.SET, "shape": Shape.CLAUSE, "modifier": None}
        yield item.add_features((("modifier_as_set", 1.0),), form=form, kinds=kinds, **changes)


def _is_applicable(modifier: Modifier) -> bool:
    if modifier.operator == "between":
        return isinstance(modifier.reference, tuple) and len(modifier.reference) == 2
    return (
        modifier.is_extreme
        or isinstance(modifier.reference, tuple)
        or (modifier.reference is not None and modifier.operator != "=")
    )


def _attach_counted_set(context: Context, item: Item, operand: Item) -> Iterator[Item]:
    if context.index.is_numeric(2 * operand.property_id) and operand.property_id >= 0:
        return
    features = (
        ("count_measure", 1.0),
        ("count_of_name", float(operand.shape is Shape.NAME)),
        ("number_as_count", float(item.modifier.is_number)),
    )
    modifier = item.modifier._replace(counted=operand.form, counted_kinds=operand.kinds)
    if isinstance(operand.form, forms.Having):  # `the most friends` names the step too
        modifier = modifier._replace(step=operand.form.step ^ 1)
    yield merge_items(item, operand, features, modifier=modifier)


def _apply_modifier(context: Context, item: Item, operand: Item) -> Iterator[Item]:
    if context.sentence.is_boolean and _is_number_lookup(context, operand.form) and item.modifier.step is None:
        item, operand = _move_step_to_modifier(context, item, operand)
    modifier = item.modifier
    is_name = operand.shape is Shape.NAME and not isinstance(operand.form, forms.Or)
    if not _is_applicable(modifier) or (is_name and not (context.sentence.is_boolean and not modifier.is_extreme)):
        return
    if modifier.is_extreme and (isinstance(operand.form, forms.Extreme) or item.operator):
        return
    # The graph measures such a relation's facts, which a query cannot read: `the longest route`.
    if operand.property_id in context.index.measured_relations and modifier.step is None and not modifier.counted:
        return
    base = forms.drop_implied_exclusion(operand.form)
    attachment_features = _compute_attachment_features(context, item, operand)
    for measure, features in _list_measures(context, modifier, operand):
        if isinstance(base, forms.Extreme):
            form: Form = replace(base, base=_create_form(context, modifier, base.base, measure))
        else:
            form = _create_form(context, modifier, base, measure)
        form = forms.Minus(base, form) if item.operator else form
        features += attachment_features
        if isinstance(form, forms.Extreme) and form.limit == 1:
            sizes = [len(context.executor.find_nodes(subform)) for subform in (form, form.base)]
            features += (("extreme_is_vacuous", float(sizes[0] == sizes[1] > 2)),)
        features += () if is_name else context.compute_emptiness(form, operand)
        shape = Shape.ASSERTION if is_name else Shape.PHRASE
        yield merge_items(operand, item, features, form=form, shape=shape)


def _is_number_lookup(context: Context, form: object) -> bool:
    return isinstance(form, forms.Join) and context.index.is_numeric(form.step)


def _move_step_to_modifier(context: Context, item: Item, operand: Item) -> tuple[Item, Item]:
    """Rewrite `the area of X` `is more than the area of Y` as `X` `has more area than Y`."""
    step = operand.form.step
    modifier = item.modifier._replace(step=step)
    if _is_number_lookup(context, modifier.reference) and modifier.reference.step == step:
        modifier = modifier._replace(reference=modifier.reference.source, reference_kinds=0)
    owner = operand._replace(
        form=operand.form.source, kinds=context.index.domains[step], shape=Shape.NAME, property_id=-1
    )
    return item._replace(modifier=modifier), owner


def _precedes_noun(context: Context, item: Item) -> bool:
    sentence = context.sentence
    if sentence.is_chinese:
        return sentence.get_tag(item.end) == "possessive" and sentence.get_tag(item.end + 1) != "be"
    return any(token.role is Role.CONTENT for token in sentence.tokens[item.end : item.end + 1])


def _compute_attachment_features(context: Context, item: Item, operand: Item) -> Features:
    sentence = context.sentence
    connector = sentence.get_connector(*get_gap(item, operand))
    is_bare = item.modifier.step is None and item.modifier.counted is None and item.modifier.is_extreme
    has_later_operand = (is_bare or sentence.is_chinese) and _precedes_noun(context, item)
    # `the highest salary of all employees` is a salary.
    is_value_phrase = item.modifier.step is not None and item.modifier.counted is None and connector in ("of", "in")
    return (
        ("attachment_distance", compute_attachment_distance(context, operand, item, connector)),
        ("modifier_faces_away", float(has_later_operand if item.start > operand.start else is_value_phrase)),
        ("modifier_of_clause", float(operand.shape is Shape.CLAUSE)),
    )


def _create_form(context: Context, modifier: Modifier, base: Form, measure: Measure) -> Form:
    operator = modifier.operator
    is_dated = measure.steps and not measure.counted and context.index.properties[measure.steps[-1] // 2].is_year
    if is_dated and modifier.dimensions == _AGE_DIMENSIONS:  # older is earlier
        operator = _REVERSED_OPERATORS[operator]
    if modifier.is_extreme:
        return forms.Extreme(base, measure, operator == "max", modifier.limit)
    assert modifier.reference is not None
    return forms.Compare(base, measure, operator, modifier.reference)


def _list_measures(context: Context, modifier: Modifier, operand: Item) -> Iterator[tuple[Measure, Features]]:
    index = context.index
    if modifier.dimensions == words.FREQUENCY_DIMENSIONS:
        if isinstance(operand.form, forms.Join):
            yield Measure((operand.form.step ^ 1,), operand.form.source), ()
        elif isinstance(operand.form, forms.Having):
            yield Measure((operand.form.step,), forms.Having(operand.form.step ^ 1)), ()
    elif modifier.limit > 1 and context.sentence.get_tag(operand.end) == "by" and not modifier.dimensions:
        # `the top 3 cities by area`: any measure will do until the relation replaces it.
        yield from [(Measure((step,)), ()) for step in index.list_steps(operand.kinds) if index.is_numeric(step)][:1]
    elif modifier.step is not None:
        is_comparable = not modifier.reference_kinds or modifier.reference_kinds & index.domains[modifier.step]
        if index.domains[modifier.step] & operand.kinds and is_comparable:
            yield Measure((modifier.step,), modifier.counted), ()
        elif modifier.counted is not None:
            for bridge in context.bridge_finder.find_bridges(operand.kinds, index.domains[modifier.step]):
                yield (
                    Measure((*bridge.steps, modifier.step), modifier.counted),
                    (("join_bridged", 1.0), *bridge.features),
                )
    elif modifier.counted is not None:
        for bridge in context.bridge_finder.find_bridges(operand.kinds, modifier.counted_kinds):
            yield Measure(bridge.steps, modifier.counted), bridge.features
    elif (
        operand.property_id >= 0
        and index.is_numeric(2 * operand.property_id)
        and (operand.kinds & index.domains[2 * operand.property_id + 1])
    ):
        if modifier.is_extreme:
            yield Measure(()), ()
    else:
        yield from _list_implicit_measures(context, modifier, operand.kinds)


def _list_implicit_measures(context: Context, modifier: Modifier, kinds: int) -> Iterator[tuple[Measure, Features]]:
    """Yield the numeric attributes that an adjective refers to, or the year in `films from 1990`."""
    index = context.index
    steps = [
        step
        for step in index.list_steps(kinds)
        if index.is_numeric(step) and (not modifier.reference_kinds or index.domains[step] & modifier.reference_kinds)
    ]
    is_year = isinstance(modifier.reference, tuple) and all(1000 <= value <= 2200 for value in modifier.reference)
    dimensions = modifier.dimensions or (words.TIME_DIMENSIONS if is_year else ())
    if not dimensions or not steps:
        return
    label_strengths = context.matcher.match_dimensions(dimensions)
    strengths = {step: float(label_strengths[step // 2]) for step in steps}
    if dimensions == words.TIME_DIMENSIONS:
        strengths = {step: max(strengths[step], 0.8) for step in steps if index.properties[step // 2].is_year}
    elif dimensions == _AGE_DIMENSIONS:
        strengths |= {step: 0.6 for step in steps if index.properties[step // 2].is_year}
    for step in sorted(strengths, key=lambda step: -strengths[step])[:MAX_IMPLICIT_ATTRIBUTES]:
        if strengths[step] >= MIN_DIMENSION_STRENGTH:
            yield (
                Measure((step,)),
                (
                    ("implicit_attribute", 1.0),
                    ("dimension_weakness", 1 - strengths[step]),
                    ("dimension_very_weak", max(0.6 - strengths[step], 0)),
                    ("dimension_gap", max(strengths.values()) - strengths[step]),
                    (f"dimension:{dimensions[0]}:{context.matcher.labels[step // 2].text}", 1.0),
                ),
            )
