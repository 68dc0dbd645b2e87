"""The chart's lexical items: every span that may be a name, a relation, a type, a number or an operator."""

from collections.abc import Iterator
from typing import NamedTuple

from factpath.core.arrays import FloatArray
from factpath.questions.language import lexicon, words
from factpath.questions.language.segmentation import Role, Token
from factpath.questions.logic import forms
from factpath.questions.parsing.items import Category, Item, Modifier, Shape
from factpath.questions.parsing.label_linking import LabelLinker
from factpath.questions.parsing.matching import SchemaMatcher
from factpath.questions.parsing.name_linking import NameLinker
from factpath.questions.parsing.phrases import Phrase, is_repeated_relation, list_phrases
from factpath.questions.parsing.sentence import Sentence
from factpath.questions.vocabulary import Vocabulary

MIN_COMPOUND_GAIN = 0.15
MIN_COMPOUND_HEAD_STRENGTH = 0.8
_TIME_OPERATORS = {"after": ">", "since": ">=", "before": "<"}
_QUANTITY_OPERATORS = frozenset({"max", "min", "<", "<=", ">", ">=", "=", "between"})


class Links(NamedTuple):
    items: list[Item]
    strengths: dict[int, FloatArray]  # [labels] for each token that may name a label


class Linker:
    def __init__(self, matcher: SchemaMatcher, name_linker: NameLinker, vocabulary: Vocabulary) -> None:
        self.index = matcher.index
        self.matcher = matcher
        self.name_linker = name_linker
        self.vocabulary = vocabulary
        self._label_linker = LabelLinker(matcher, vocabulary)
        type_entries = [lexicon.find_entry(label.head_word) for label in matcher.labels[matcher.property_count :]]
        self._person_types = [
            type_id
            for type_id, entry in enumerate(type_entries)
            if not {"person", "worker"}.isdisjoint(entry.base_forms | entry.hypernyms | entry.remote_hypernyms)
        ]

    def split_compounds(self, sentence: Sentence) -> Sentence:
        """Split each Chinese word whose last character names a type better than the whole does, as 国 in 邻国."""
        compounds = [
            token.text
            for token in sentence.tokens
            if token.role is Role.CONTENT and len(token.text) == 2 and token.key not in self.name_linker.names
            if not token.text.isascii()
        ]
        self.matcher.prefetch_phrases([text for word in compounds for text in (word, *word)])
        tokens = []
        for token in sentence.tokens:
            if token.text in compounds and self._has_type_suffix(token.text):
                tokens += [
                    token._replace(text=character, key=character, start=start, end=start + 1, tag=tag)
                    for start, (character, tag) in enumerate(zip(token.text, ("prefix", ""), strict=True), token.start)
                ]
            else:
                tokens.append(token)
        return Sentence(sentence.text, tokens)

    def link_sentence(self, sentence: Sentence) -> Links:
        names = self.name_linker.link_names(sentence)
        phrases = list(list_phrases(sentence, names))
        self.matcher.prefetch_phrases(
            [text for phrase in phrases for text in (*phrase.texts, phrase.contextual_text) if text]
        )
        matches = {phrase.span: self._label_linker.match_phrase(phrase) for phrase in phrases}
        items: list[Item] = []
        for phrase in phrases:
            span = phrase.span
            parts = [match for part, match in matches.items() if part != span and part[0] in span and part[-1] in span]
            for label_id, features in self._label_linker.list_links(sentence, phrase, matches[span], parts):
                item = Item(Category.RELATION, span.start, span.stop, span, labels=(label_id,)).add_features(features)
                create_items = (
                    self._create_property_items if label_id < self.matcher.property_count else self._create_type_items
                )
                items += create_items(sentence, phrase, item)
        label_spans = {item.head for item in items}
        items += [self._add_name_features(sentence, name, has_label=name.head in label_spans) for name in names]
        items += [item for name in names for item in self._create_owner_sets(sentence, name)]
        for position, token in enumerate(sentence.tokens):
            item = Item(Category.MODIFIER, position, position + 1, range(position, position + 1))
            if token.tag in ("not", "or", "same"):
                items.append(item._replace(category=Category.OPERATOR, operator=token.tag))
            if token.tag == "who" or token.text in words.PERSON_WORDS:
                items += [self._create_type_set(item, type_id, "who_as_type") for type_id in self._person_types]
            items += [item._replace(modifier=modifier) for modifier in self._list_modifiers(token)]
        return Links(items, {span.start: match.strengths for span, match in matches.items() if len(span) == 1})

    def _has_type_suffix(self, word: str) -> bool:
        whole, suffix = (self.matcher.match_phrase(text, (text,)).strengths for text in (word, word[-1]))
        suffix_strength = suffix[self.matcher.property_count :].max(initial=0)
        return bool(suffix_strength >= max(float(whole.max()) + MIN_COMPOUND_GAIN, MIN_COMPOUND_HEAD_STRENGTH))

    def _add_name_features(self, sentence: Sentence, name: Item, *, has_label: bool) -> Item:
        # `Ohio` in `Ohio River` is no fragment of a longer name if there is a river named Ohio.
        adjacent_words = {token.text for token in sentence.tokens[max(name.start - 1, 0) : name.end + 1]}
        has_type_word = dict(name.features)["name_nested"] and any(
            node_type.kinds & name.kinds and label.text in adjacent_words
            for node_type, label in zip(
                self.index.types, self.matcher.labels[self.matcher.property_count :], strict=True
            )
        )
        is_schema_word = has_label and not sentence.tokens[name.start].is_capitalized
        return name.add_features(
            (("name_with_type", float(has_type_word)), ("name_is_schema_word", float(is_schema_word)))
        )

    def _list_modifiers(self, token: Token) -> Iterator[Modifier]:
        if token.value is not None:
            yield Modifier("=", can_count=True, reference=(token.value,))
        elif token.tag == "adjective":
            adjective = words.ADJECTIVES[token.text]
            operators = ("min", "max") if adjective.degree == "superlative" else ("<", ">")
            yield Modifier(operators[adjective.is_increasing], adjective.dimensions)
        elif token.tag in _TIME_OPERATORS:
            yield Modifier(_TIME_OPERATORS[token.tag], words.TIME_DIMENSIONS)
        elif token.tag == "mode":
            yield Modifier("max", words.FREQUENCY_DIMENSIONS)
        elif token.tag in _QUANTITY_OPERATORS:
            yield Modifier(token.tag, can_count=True)
        for threshold in self.vocabulary.thresholds.get(lexicon.get_lemma(token.text), ()):
            if (property_id := self._label_linker.property_ids.get(threshold.property)) is not None:
                yield Modifier(threshold.operator, step=2 * property_id, reference=(threshold.value,))

    def _create_type_items(self, sentence: Sentence, phrase: Phrase, item: Item) -> Iterator[Item]:
        if phrase.tokens[0].text not in words.INTERROGATIVES:
            type_id = item.labels[0] - self.matcher.property_count
            is_verb = phrase.part_of_speech == "verb" and dict(item.features)["link_type_inexact"]
            yield self._create_type_set(item, type_id, "verb_as_noun" if is_verb else "")

    def _create_property_items(self, sentence: Sentence, phrase: Phrase, item: Item) -> Iterator[Item]:
        """Yield the relation, and the sets that it denotes without an argument."""
        [property_id] = item.labels
        if true_values := self.index.true_values.get(property_id):
            form = forms.Join(2 * property_id + 1, forms.Nodes(true_values))
            yield item._replace(
                category=Category.SET, shape=Shape.NOUN, form=form, kinds=self.index.domains[2 * property_id]
            )
            return
        is_repeated = is_repeated_relation(phrase.tokens[0])
        yield item._replace(property_id=property_id, operator="twice" if is_repeated else "")
        if phrase.has_operator or is_repeated or phrase.is_light or phrase.texts[0] in words.DEGREE_QUESTIONS:
            return
        label = self.matcher.labels[property_id]
        is_verb = phrase.part_of_speech == "verb" and len(phrase.span) == 1
        named_step = 2 * property_id + (not label.ends_with_preposition)
        noun = item.add_features((("verb_as_noun", float(is_verb)),), shape=Shape.NOUN, property_id=property_id)
        yield self._create_step_set(noun, named_step, "relation_as_range")
        if is_verb:
            yield self._create_step_set(noun, named_step ^ 1, "relation_as_domain")
        predicate = item._replace(shape=Shape.CLAUSE)
        previous_tokens = sentence.tokens[max(item.start - 2, 0) : item.start]
        if any(token.tag in ("have", "with") or token.text == "without" for token in previous_tokens):
            yield self._create_step_set(predicate, named_step ^ 1, "relation_as_predicate")  # `has friends`
        elif is_verb and sentence.get_tag(item.start - 1) == "be":
            yield self._create_step_set(predicate, 2 * property_id + (not label.ends_with_by), "relation_as_predicate")

    def _create_owner_sets(self, sentence: Sentence, name: Item) -> Iterator[Item]:
        """Yield `whatever has the job engineer` for `engineers`, where the name is a common noun and a value."""
        last_token = sentence.tokens[name.end - 1]
        is_noun = sentence.get_part_of_speech(name.end - 1) == "noun" and not last_token.is_capitalized
        steps = self.index.list_steps(name.kinds)
        if is_noun and not self.index.has_declared_kind(name.kinds) and len(steps) == 1 and steps[0] & 1:
            changes = {"form": forms.Join(steps[0], name.form), "kinds": self.index.domains[steps[0] ^ 1]}
            yield name.add_features((("value_as_noun", 1.0),), shape=Shape.NOUN, **changes)

    def _create_type_set(self, item: Item, type_id: int, feature: str) -> Item:
        changes = {"form": forms.Members(type_id), "kinds": self.index.types[type_id].kinds, "shape": Shape.NOUN}
        return item.add_features(((feature, 1.0),) if feature else (), category=Category.SET, **changes)

    def _create_step_set(self, item: Item, step: int, feature: str) -> Item:
        changes = {"category": Category.SET, "form": forms.Having(step), "kinds": self.index.domains[step]}
        return item.add_features(((feature, 1.0),), **changes)
