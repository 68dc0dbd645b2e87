"""A logical form in English words, so that a user can check how a question was read."""

from factpath.questions.language import lexicon, words
from factpath.questions.logic import forms
from factpath.questions.logic.forms import Form, Measure, Query
from factpath.questions.logic.graph_index import GraphIndex
from factpath.questions.tokens import split_relation_label

MAX_LISTED_NAMESAKES = 4
_OPERATOR_WORDS = {"<": "less than", "<=": "at most", ">": "more than", ">=": "at least", "=": "", "between": "between"}


def describe_query(query: Query, index: GraphIndex) -> str:
    describer = _Describer(index)
    match query:
        case forms.Exists(forms.And(forms.Nodes() as subject, predicate)):
            return f"whether {describer.describe_form(subject)} is {describer.describe_form(predicate, 'a')}"
        case forms.Exists(base):
            return f"whether there is {describer.describe_form(base, 'a')}"
        case forms.Count(base):
            return f"the count of {describer.describe_form(base)}"
        case forms.Aggregate(function, base, step):
            name = "total" if function == "SUM" else "average"
            return f"the {name} {describer.get_noun(step)} of {describer.describe_form(base)}"
    return describer.describe_form(query)


class _Describer:
    def __init__(self, index: GraphIndex) -> None:
        self.index = index

    def describe_form(self, form: Form, article: str = "every") -> str:
        """Return a noun phrase."""
        match form:
            case forms.Nodes(ids):
                return self._describe_nodes(ids)
            case forms.Members(type_id):
                label = self.index.types[type_id].label
                if label:
                    noun = split_relation_label(label)[-1]
                    return f"{'an' if article == 'a' and noun.startswith(tuple('aeio')) else article} {noun}"
                return (
                    f"anything {self._describe_clause(forms.Having(self.index.types[type_id].steps[0]))}, or the like"
                )
            case forms.Join(step, source) if not step & 1 and not self._is_verb(step):
                return f"the {self.get_noun(step)} of {self._describe_operand(source)}"
            case forms.Or(left, right):
                return f"{self._describe_operand(left)} or {self._describe_operand(right)}"
            case forms.Extreme(base, measure, is_maximum, limit):
                extreme = f"{f'{limit} ' * (limit > 1)}{'highest' if is_maximum else 'lowest'}"
                return f"the one with the {extreme} {self._describe_measure(measure)} among {self.describe_form(base)}"
            case forms.And(base, _) | forms.Minus(base, _) | forms.Compare(base, _, _, _):
                separator = " " if isinstance(base, forms.Members | forms.Nodes) else ", and "
                return f"{self.describe_form(base, article)}{separator}{self._describe_last_condition(form)}"
        return f"anything {self._describe_clause(form)}"

    def get_noun(self, step: int) -> str:
        first_word, _, rest = self._get_label(step).partition(" ")
        return rest if rest and first_word in ("has", "in") else self._get_label(step)

    def _describe_last_condition(self, form: forms.And | forms.Minus | forms.Compare) -> str:
        match form:
            case forms.And(_, restriction):
                return self._describe_clause(restriction)
            case forms.Minus(_, excluded):
                return f"except {self._describe_operand(excluded)}"
        if isinstance(form.reference, tuple):
            separator = " and " if form.operator == "between" else " or "
            reference = separator.join(f"{value:.15g}" for value in form.reference)
        else:
            reference = f"that of {self._describe_operand(form.reference)}"
        return (
            f"whose {self._describe_measure(form.measure)} is {f'{_OPERATOR_WORDS[form.operator]} {reference}'.strip()}"
        )

    def _describe_clause(self, form: Form) -> str:
        match form:
            case forms.And(left, right) if not isinstance(left, forms.Members):
                return f"{self._describe_clause(left)} and {self._describe_clause(right)}"
            case forms.Having(step):
                return self._describe_step(step ^ 1, "something")
            case forms.Join(step, source):
                return self._describe_step(step, self._describe_operand(source))
        return f"that is {self._describe_operand(form)}"

    def _describe_step(self, step: int, source: str) -> str:
        if not self._is_verb(step):
            noun = self.get_noun(step)
            return f"whose {noun} is {source}" if step & 1 else f"that is the {noun} of {source}"
        label = self._get_label(step)
        verb = label if label.split()[0].endswith("s") and not label.endswith(" of") else f"is {label}"
        verb = verb.replace("is is ", "is ")
        if step & 1 or step // 2 in self.index.symmetric_properties:
            return f"that {verb} {source}"
        has_noun = " " in verb and verb.split()[-1] not in words.FUNCTION_WORDS
        return f"that {source} {verb.replace(' ', ' as ', 1) if has_noun else verb}"

    def _describe_operand(self, form: Form) -> str:
        text = self.describe_form(form, "a")
        return text if isinstance(form, forms.Nodes | forms.Members) else f"({text})"

    def _describe_measure(self, measure: Measure) -> str:
        path = " / ".join(map(self.get_noun, measure.steps)) or "value"
        if measure.counted is None:
            return path
        is_implied = isinstance(measure.counted, forms.Having)
        return f"count of '{path}'" + ("" if is_implied else f" links to {self._describe_operand(measure.counted)}")

    def _describe_nodes(self, ids: tuple[int, ...]) -> str:
        name = self.index.get_name(ids[0])
        if len(ids) == 1:
            return name
        identifiers = [self.index.get_identifier(node) for node in ids[:MAX_LISTED_NAMESAKES]]
        qualifiers = [
            f"{identifier}, {qualifier}" if qualifier and qualifier != identifier else identifier
            for identifier, qualifier in zip(identifiers, self.index.namesakes.get_qualifiers(identifiers), strict=True)
        ]
        return f"{name} (any of {len(ids)}: {'; '.join(qualifiers + ['...'] * (len(ids) > MAX_LISTED_NAMESAKES))})"

    def _get_label(self, step: int) -> str:
        return split_relation_label(self.index.properties[step // 2].label)[-1] or "?"

    def _is_verb(self, step: int) -> bool:
        """Return whether the label reads as `X label Y`, rather than as `the label of X is Y`."""
        label_words = self._get_label(step).split()
        if len(label_words) > 1 and label_words[-1] in words.FUNCTION_WORDS:
            return True
        is_verb = "v" in lexicon.find_entry(label_words[0]).parts_of_speech
        return is_verb and label_words[0].endswith("s") and label_words[0] != "has"
