"""Choosing the relations and types that a phrase may name, with the features of each link."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from factpath.core.arrays import BoolArray, FloatArray, IntArray
from factpath.questions.language import lexicon, words
from factpath.questions.parsing.items import Features
from factpath.questions.parsing.matching import Evidence, Matches, SchemaMatcher
from factpath.questions.parsing.phrases import Phrase
from factpath.questions.parsing.sentence import Sentence
from factpath.questions.tokens import split_relation_label
from factpath.questions.vocabulary import Vocabulary

MAX_LINKS_PER_PHRASE = 5
MAX_STRENGTH_GAP = 0.35
MAX_ENCODER_GAP = 0.2
# Below these strengths, the encoder alone cannot tell a synonym from a word for something related.
MIN_ENCODER_STRENGTHS = {"verb": 0.35, "noun": 0.48, "adjective": 0.48, "unknown": 0.48}
MIN_CHINESE_STRENGTHS = {"verb": 0.4, "noun": 0.6, "adjective": 0.6, "unknown": 0.6}
MIN_PROFILE_STRENGTH = 0.4
MIN_PHRASE_GAIN = 0.03  # over each of its parts, so that a phrase cannot hide a word that was not understood
PARTICLE_BONUS = 0.15
LEARNED_STRENGTH = 0.9
EXACT_STRENGTH = 0.85
IMPLIED_STRENGTH = 0.8  # of a year for `when`, and of a containing place for `where`
MIN_TRANSLATION_STRENGTH = 0.7
MIN_CONTEXT_COSINE = 0.6  # between a word in isolation and in context; below it, the former's vector is degenerate


class LabelLinker:
    def __init__(self, matcher: SchemaMatcher, vocabulary: Vocabulary) -> None:
        self.matcher = matcher
        self.vocabulary = vocabulary
        properties = matcher.index.properties
        padding = [False] * len(matcher.index.types)
        self.property_ids = {prop.label: property_id for property_id, prop in enumerate(properties)}
        self._is_numeric = np.array([prop.is_numeric for prop in properties] + padding)
        self._is_year = np.array([prop.is_year for prop in properties] + padding)
        self._is_type = np.arange(len(matcher.labels)) >= matcher.property_count
        self._is_locative = np.array(
            [
                label.is_locative and "in" in split_relation_label(prop.label)[-1].split()
                for label, prop in zip(matcher.labels, properties, strict=False)
            ]
            + padding
        )
        self._is_induced = np.array([not label.text for label in matcher.labels]) & self._is_type
        self._has_particle = cache(lambda word: np.array([label.text.endswith(f" {word}") for label in matcher.labels]))

    def match_phrase(self, phrase: Phrase) -> Matches:
        """Return the best match of any variant of `phrase`, or of what the grammar or the vocabulary says it means."""
        is_degenerate = self._has_degenerate_vector(phrase)
        texts = (phrase.contextual_text,) if is_degenerate else phrase.texts
        variants = [self.matcher.match_phrase(text, phrase.content_words) for text in texts]
        strengths: FloatArray = np.maximum.reduce([variant.strengths for variant in variants])
        evidence: IntArray = np.maximum.reduce([variant.evidence for variant in variants])
        if phrase.part_of_speech == "verb":
            strengths = np.maximum.reduce([strengths, *(variant.context_strengths for variant in variants)])
        if is_degenerate:  # the contextual vector also resembles related labels: `produced by` for 导演
            strengths *= strengths >= MIN_TRANSLATION_STRENGTH
        for particle in phrase.particles:
            strengths += PARTICLE_BONUS * (strengths < EXACT_STRENGTH - PARTICLE_BONUS) * self._has_particle(particle)
        if dimensions := _get_dimensions(phrase):
            dimension_strengths = 0.95 * self._is_numeric * self.matcher.match_dimensions(dimensions)
            if dimensions == words.TIME_DIMENSIONS:
                dimension_strengths = np.maximum(dimension_strengths, IMPLIED_STRENGTH * self._is_year)
            strengths *= phrase.tokens[0].text not in words.DEGREE_QUESTIONS
            evidence[dimension_strengths > np.maximum(strengths, 0.5)] = Evidence.SYNONYM
            strengths = np.maximum(strengths, dimension_strengths)
        if phrase.texts[0] == "location" and phrase.is_light:  # `where`
            evidence[self._is_locative] = Evidence.SYNONYM
            strengths = np.maximum(strengths, IMPLIED_STRENGTH * self._is_locative)
        for label in self.vocabulary.properties.get(lexicon.get_lemma(phrase.texts[0]), ()):
            if label in self.property_ids and strengths[self.property_ids[label]] < LEARNED_STRENGTH:
                strengths[self.property_ids[label]] = LEARNED_STRENGTH
                evidence[self.property_ids[label]] = Evidence.LEARNED
        return variants[0]._replace(strengths=strengths, evidence=evidence)

    def list_links(
        self, sentence: Sentence, phrase: Phrase, match: Matches, part_matches: list[Matches]
    ) -> Iterator[tuple[int, Features]]:
        """Yield label ids with their features. `part_matches` are those of the phrases within `phrase`."""
        if part_matches:
            match = _keep_gains(match, part_matches)
        candidates = np.flatnonzero(self._compute_eligibility(sentence, phrase, match))
        for label_id in candidates[np.argsort(-match.strengths[candidates])][:MAX_LINKS_PER_PHRASE].tolist():
            if not phrase.has_operator or self._explains_operator(phrase, match, label_id):
                best_strength = float(match.strengths[candidates].max())
                yield label_id, self._compute_features(sentence, phrase, match, label_id, best_strength)

    def _has_degenerate_vector(self, phrase: Phrase) -> bool:
        """Return whether the vector of `phrase` in isolation disagrees with that of `phrase.contextual_text`.

        The multilingual encoder maps some isolated Chinese words, such as 导演 and 主演, to nearly the same vector,
        which is unrelated to their translations. After a particle, it encodes them correctly.
        """
        text = phrase.contextual_text
        return bool(text) and self.matcher.compute_cosine(phrase.texts[0], text) < MIN_CONTEXT_COSINE

    def _compute_eligibility(self, sentence: Sentence, phrase: Phrase, match: Matches) -> BoolArray:
        strengths = match.strengths
        is_lexical = match.evidence > Evidence.PROFILE
        is_profile = match.evidence == Evidence.PROFILE
        best_strength = strengths[~self._is_induced].max()
        min_strength = (MIN_CHINESE_STRENGTHS if sentence.is_chinese else MIN_ENCODER_STRENGTHS)[phrase.part_of_speech]
        is_encoded = ~is_profile & (strengths >= max(min_strength, best_strength - MAX_ENCODER_GAP))
        is_encoded &= ~(self._is_type & (phrase.part_of_speech == "verb") & (strengths < MIN_ENCODER_STRENGTHS["noun"]))
        if phrase.is_light and sentence.is_chinese and phrase.texts[0] == phrase.tokens[0].text:
            is_encoded[:] = False
        if phrase.is_name and not sentence.is_chinese:
            is_encoded[:] = False
        is_eligible = is_encoded | (is_lexical & (strengths > max(best_strength - MAX_STRENGTH_GAP, 0)))
        can_be_noun = phrase.part_of_speech == "noun" or "n" in lexicon.find_entry(phrase.texts[0]).parts_of_speech
        if can_be_noun and not (is_lexical & (strengths >= 0.5)).any():
            best_label = np.argmax(strengths)
            min_profile_strength = max(MIN_PROFILE_STRENGTH, min_strength * sentence.is_chinese)
            is_eligible[best_label] |= self._is_induced[best_label] and strengths[best_label] >= min_profile_strength
        if phrase.is_light:
            is_eligible[list(self.matcher.index.name_properties)] = False
        return np.asarray(is_eligible)

    def _explains_operator(self, phrase: Phrase, match: Matches, label_id: int) -> bool:
        """Return whether the label contains the operator word of `phrase`, as `highest point` does."""
        label_words = self.matcher.labels[label_id].words
        has_operator = any(word in words.OPERATORS or word in words.ADJECTIVES for word in label_words)
        is_translation = not phrase.texts[0].isascii() and match.strengths[label_id] > MIN_TRANSLATION_STRENGTH
        return bool(
            match.evidence[label_id] == Evidence.SPELLING or (has_operator and is_translation and len(phrase.span) == 2)
        )

    def _compute_features(
        self, sentence: Sentence, phrase: Phrase, match: Matches, label_id: int, best_strength: float
    ) -> Features:
        strength = float(match.strengths[label_id])
        evidence = Evidence(match.evidence[label_id])
        evidence_name = evidence.name.lower()
        if evidence is Evidence.ENCODER:
            evidence_name += "_" + ("chinese" if sentence.is_chinese else phrase.part_of_speech)
        label = self.matcher.labels[label_id]
        is_inexact = strength < EXACT_STRENGTH
        is_induced = bool(self._is_induced[label_id])
        has_complement = sentence.get_tag(phrase.span.stop) == "of"
        is_relational = has_complement or sentence.get_tag(phrase.span.start - 1) in ("possessive", "same")
        base_forms = {form for word in phrase.content_words for form in lexicon.find_entry(word).base_forms}
        is_specific_noun = phrase.part_of_speech == "noun" and label.head_word not in words.ATTRIBUTE_NOUNS
        misses_head = is_specific_noun and base_forms.isdisjoint(lexicon.find_entry(label.head_word).base_forms)
        is_wordnet = Evidence.PROFILE < evidence < Evidence.SPELLING
        lemmas = " ".join(map(lexicon.get_lemma, phrase.content_words))
        return (
            ("link_weakness", 1 - strength),
            ("link_very_weak", max(0.5 - strength, 0)),
            ("link_gap", best_strength - strength),
            (f"link_{evidence_name}", min(2 * (1 - strength), 1.0)),
            ("link_partial", 1 - float(match.coverage[label_id])),
            ("link_light", phrase.is_light * (1 - strength)),
            ("link_dissimilar", is_wordnet * max(0.3 - float(match.cosines[label_id]), 0)),
            ("link_phrase", float(len(phrase.span) > 1 and evidence <= Evidence.PROFILE and is_inexact)),
            ("link_misses_head", float(misses_head and evidence is Evidence.SPELLING)),
            ("link_type_with_argument", float(is_induced and is_relational and not sentence.is_chinese)),
            ("link_capitalized", float(phrase.tokens[0].is_capitalized and strength < 1)),
            (
                "link_type_inexact",
                float(self._is_type[label_id] and evidence in (Evidence.ENCODER, Evidence.REMOTE) and is_inexact),
            ),
            ("link_induced_type", float(is_induced)),
            (f"link:{lemmas}:{'type ' * bool(self._is_type[label_id])}{label.text}", 1.0),
        )


def _keep_gains(match: Matches, part_matches: list[Matches]) -> Matches:
    """Keep the labels that a phrase matches better than any of its parts, and that a part's best label is not."""
    part_strengths: FloatArray = np.maximum.reduce([part.strengths for part in part_matches])
    strengths = np.maximum(match.strengths, part_strengths)
    has_gain = match.cosines >= np.maximum.reduce([part.cosines for part in part_matches]) + MIN_PHRASE_GAIN
    has_gain |= (match.evidence > Evidence.PROFILE) & (match.strengths > part_strengths)
    has_gain &= strengths >= part_strengths.max() - MAX_ENCODER_GAP
    return match._replace(strengths=has_gain * strengths)


def _get_dimensions(phrase: Phrase) -> tuple[str, ...]:
    """Return the dimensions that a word such as `how long`, `old` or `size` may refer to."""
    text = phrase.texts[0]
    if adjective := words.DEGREE_QUESTIONS.get(text) or words.ADJECTIVES.get(text):
        return adjective.dimensions if adjective.degree == "positive" else ()
    return words.DIMENSIONS_BY_NOUN.get(lexicon.get_lemma(text), ()) if len(phrase.span) == 1 else ()
