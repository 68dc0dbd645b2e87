"""How well a phrase names each property and type of a graph, by spelling, the lexicon and the sentence encoder."""

import enum
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from factpath.core.arrays import FloatArray, IntArray
from factpath.questions.language import lexicon, words
from factpath.questions.language.segmentation import split_label
from factpath.questions.logic.graph_index import GraphIndex, NodeType
from factpath.questions.tokens import join_tokens, split_relation_label
from factpath.training.encoders import CachedEncoder

MAX_PROFILED_TYPES = 60
PROFILE_SIZE = 12
MAX_INSPECTED_MEMBERS = 5000
MIN_HYPONYM_MEMBERS = 5
MIN_PREFIX_LENGTH = 6
# Within a language the encoder confuses related words with synonyms, while across two it underrates translations.
ENCODER_SCALES = {True: 0.9, False: 1.15}
MAX_PROFILE_STRENGTH = 0.8
INDUCED_PROFILE_SCALE = 1.5
MAX_ENCODER_STRENGTH = 0.95
# Any two words have a high cosine, above all in a multilingual encoder. The mean of these words is subtracted.
_BACKGROUND_WORDS = {
    True: """thing time person way day world life hand part place work week case company number group problem fact
        water room money story book job house service power game line law car idea body result change reason music
        make take see give find use move play bring hold good new small early""".split(),
    False: """东西 时间 人 方法 天 世界 生活 手 部分 地方 工作 公司 数字 问题 水 房间 钱 故事 书 服务 力 游戏 线 法律 车
        想法 身体 结果 变化 音乐 做 拿 看 给 找 用 玩 好 新 小""".split(),
}
_PREPOSITION_TAGS = frozenset({"of", "in", "from", "to", "preposition", "with"})
_LOCATIVE_WORDS = frozenset("in within location locate contain include part belong 位于 所在 属于 所属 包含".split())


class Evidence(enum.IntEnum):
    ENCODER = 0
    PROFILE = 1  # the phrase resembles the names of a type's members, or the labels of their relations
    REMOTE = 2  # two links in the lexicon, or a label that is narrower than the word
    HYPERNYM = 3
    SYNONYM = 4
    SPELLING = 5
    LEARNED = 6  # from the user's training questions


# The strength of each kind of lexical evidence, to which a multiple of the cosine is added.
_BASE_STRENGTHS = {Evidence.REMOTE: 0.3, Evidence.HYPERNYM: 0.45, Evidence.SYNONYM: 0.55}
_COSINE_WEIGHT = 0.6
MIN_LOOSE_COSINE = 0.26
MIN_BROADER_RELATION_COSINE = 0.33
MIN_LOOSE_TYPE_COSINE = 0.4


class Label(NamedTuple):
    text: str
    words: tuple[str, ...]  # without function words
    head_word: str  # `place` in `place of birth`
    ends_with_by: bool
    ends_with_preposition: bool
    is_verb: bool
    is_locative: bool


class Matches(NamedTuple):
    """For each label: first the properties, then the types."""

    strengths: FloatArray  # from 0 to 1
    evidence: IntArray
    cosines: FloatArray
    coverage: FloatArray  # the fraction of the label's words that are matched, or 1 without lexical evidence
    context_strengths: FloatArray  # for a property's label after its head type, which a verb may imply


def _is_latin(phrase: str) -> bool:
    return max(phrase, default="a") < "\u2e80"


def _lemmatize_label(label: Label) -> str:
    """Return the base forms of the words of `label`, or for `directed by` the noun `director`."""
    derivations = lexicon.find_entry(label.words[-1]).derivations if label.ends_with_by else ()
    agent_nouns = sorted(word for word in derivations if word.endswith(("er", "or")))
    return agent_nouns[0] if agent_nouns else " ".join(map(lexicon.get_lemma, label.text.split()))


def parse_label(label: str) -> Label:
    all_words = split_label(split_relation_label(label)[-1]) or [""]
    tags = [words.FUNCTION_WORDS.get(word) for word in all_words]
    content = tuple(word for word, tag in zip(all_words, tags, strict=True) if not tag) or tuple(all_words)
    last_word = next((word for word in reversed(content) if len(word) > 1 or not word.isascii()), content[-1])
    head_word = all_words[tags.index("of") - 1] if "of" in tags[1:] else last_word
    return Label(
        join_tokens(list(content if tags[0] in ("have", "be", "in") else all_words)),
        content,
        head_word,
        ends_with_by=tags[-1] == "by",
        ends_with_preposition=tags[-1] in _PREPOSITION_TAGS,
        is_verb=not tags[0] and ("v" in lexicon.find_entry(content[0]).parts_of_speech or not content[0].isascii()),
        is_locative=tags[-1] == "preposition"
        or any(lexicon.find_entry(word).base_forms & _LOCATIVE_WORDS for word in all_words),
    )


class SchemaMatcher:
    def __init__(self, index: GraphIndex, encoder: CachedEncoder) -> None:
        self.index = index
        self._encoder = encoder
        self._means: dict[bool, FloatArray] = {}
        self.property_count = len(index.properties)
        self.labels = [parse_label(prop.label) for prop in index.properties]
        self.labels += [parse_label(node_type.label) for node_type in index.types]
        texts = [label.text for label in self.labels]
        lemma_texts = list(map(_lemmatize_label, self.labels))
        has_text = np.array(list(map(bool, texts)))[:, None]
        self._vectors = np.array([self._encode_phrases(variants) * has_text for variants in (texts, lemma_texts)])
        self._context_vectors = self._encode_phrases(list(map(self._describe_property, range(self.property_count))))
        self._type_words = {label.words for label in self.labels[self.property_count :]}
        self._is_latin = np.array([_is_latin(label.text) for label in self.labels])
        self._related_words = self._index_label_words()
        type_ids = sorted(range(len(index.types)), key=lambda type_id: -len(index.types[type_id].members))
        profiles = [
            (self.property_count + type_id, text)
            for type_id in type_ids[:MAX_PROFILED_TYPES]
            for text in self._describe_type(index.types[type_id])
        ]
        self._profile_labels = np.array([label_id for label_id, _ in profiles], int)
        self._profile_vectors = self._encode_phrases([text for _, text in profiles])
        self.match_phrase = lru_cache(maxsize=2048)(self._match_phrase)
        self._count_member_hypernyms = cache(self._count_hypernyms)
        self.match_dimensions = lru_cache(maxsize=256)(self._match_dimensions)

    def prefetch_phrases(self, phrases: Sequence[str]) -> None:
        """Encode `phrases` in one batch."""
        self._encoder.encode_texts(phrases)

    def compute_cosine(self, first_phrase: str, second_phrase: str) -> float:
        first_vector, second_vector = self._encode_phrases([first_phrase, second_phrase])
        return float(first_vector @ second_vector)

    def _match_phrase(self, phrase: str, content_words: tuple[str, ...]) -> Matches:
        [vector] = self._encode_phrases([phrase])
        cosines = (self._vectors @ vector).max(axis=0).clip(0)
        scales = np.where(self._is_latin == _is_latin(phrase), ENCODER_SCALES[True], ENCODER_SCALES[False])
        strengths = np.minimum(scales * cosines, MAX_ENCODER_STRENGTH)
        context_strengths = np.pad(self._context_vectors @ vector, (0, len(self.index.types)))
        matches = Matches(strengths, np.zeros(len(cosines), int), cosines, np.ones(len(cosines)), context_strengths)
        if len(content_words) == 1:
            for label_id, cosine in zip(self._profile_labels, self._profile_vectors @ vector, strict=True):
                strength = min(
                    cosine * (1 if self.labels[label_id].text else INDUCED_PROFILE_SCALE), MAX_PROFILE_STRENGTH
                )
                if strength > matches.strengths[label_id]:
                    matches.strengths[label_id] = strength
                    matches.evidence[label_id] = Evidence.PROFILE
        self._add_lexical_evidence(matches, content_words)
        if len(content_words) == 1:
            self._check_type_extents(matches, content_words[0])
        return matches

    def _add_lexical_evidence(self, matches: Matches, content_words: tuple[str, ...]) -> None:
        """Raise the strength of each label that has a related word for every one of `content_words`."""
        word_matches = [self._find_related_words(word) for word in content_words]
        has_verb = lexicon.find_entry(content_words[0]).parts_of_speech.startswith("v")
        for label_id in set(word_matches[0]).intersection(*word_matches[1:]):
            label = self.labels[label_id]
            cosine = max(matches.cosines[label_id], has_verb * matches.context_strengths[label_id])
            evidence = min(max(by_label[label_id].values()) for by_label in word_matches)
            matched_words = {word for by_label in word_matches for word in by_label[label_id]}
            # The lexicon has rare senses, so the encoder must confirm a loose relation.
            is_verb = any("v" in lexicon.find_entry(word).parts_of_speech for word in matched_words)
            is_verb = is_verb and words.CLASSIFIERS.isdisjoint(map(lexicon.get_lemma, content_words))
            is_loose = evidence is Evidence.REMOTE or (evidence is Evidence.HYPERNYM and not is_verb)
            min_cosine = MIN_LOOSE_TYPE_COSINE if label.words in self._type_words else MIN_LOOSE_COSINE
            if (is_loose and cosine < min_cosine) or len(matched_words) < len(content_words):
                continue
            coverage = len(matched_words) / len(set(label.words))
            strength = 1.0
            if evidence in _BASE_STRENGTHS:
                strength = min(_BASE_STRENGTHS[evidence] + _COSINE_WEIGHT * cosine, MAX_ENCODER_STRENGTH)
            strength *= 1 - (1 - coverage) * (0.3 if label.head_word in matched_words else 0.5)
            matches.strengths[label_id] = max(strength, matches.strengths[label_id])
            matches.evidence[label_id] = evidence
            matches.coverage[label_id] = coverage

    def _check_type_extents(self, matches: Matches, word: str) -> None:
        """Reject the types that are broader than `word`, and confirm a profile whose members are kinds of it."""
        entry = lexicon.find_entry(word)
        for key in (entry.hypernyms | entry.remote_hypernyms) - entry.synonyms - entry.base_forms:
            for label_id, _ in self._related_words.get(("form", key), ()):
                is_type = (key,) in self._type_words and self.labels[label_id].head_word == key
                # A relation to such a type may still be meant: `money` for `uses currency`.
                is_close = label_id < self.property_count and matches.cosines[label_id] >= MIN_BROADER_RELATION_COSINE
                matches.strengths[label_id] *= is_close or not is_type
        best_label = int(np.argmax(matches.strengths))
        if matches.evidence[best_label] == Evidence.PROFILE and self.labels[best_label].text:
            hypernym_counts = self._count_member_hypernyms(best_label - self.property_count)
            if max(hypernym_counts[form] for form in entry.base_forms) >= MIN_HYPONYM_MEMBERS:
                matches.strengths[best_label] = (
                    _BASE_STRENGTHS[Evidence.HYPERNYM] + _COSINE_WEIGHT * matches.strengths[best_label]
                )
                matches.cosines[best_label] = matches.strengths[best_label]
                matches.evidence[best_label] = Evidence.HYPERNYM

    def _count_hypernyms(self, type_id: int) -> Counter[str]:
        """Return for each word how many of the last words of the type's names are its hyponyms."""
        members = self.index.types[type_id].members[:MAX_INSPECTED_MEMBERS]
        last_words = {name.lower().rpartition(" ")[2] for name in self.index.graph.names[members].tolist()}
        entries = map(lexicon.find_entry, last_words)
        return Counter(word for entry in entries for word in entry.hypernyms | entry.remote_hypernyms)

    def _match_dimensions(self, dimensions: tuple[str, ...]) -> FloatArray:
        """Return each label's strength as one of `dimensions`, of which the later ones count less."""
        self.prefetch_phrases(dimensions)
        strengths = [
            self.match_phrase(word, (word,)).strengths * max(1 - 0.1 * rank, 0.7)
            for rank, word in enumerate(dimensions)
        ]
        return np.asarray(np.max(strengths, axis=0))

    def _find_related_words(self, word: str) -> dict[int, dict[str, Evidence]]:
        """Return for each label the words of it that are related to `word`."""
        entry = lexicon.find_entry(word)
        mutual_synonyms = {other for other in entry.synonyms if lexicon.find_entry(other).synonyms & entry.base_forms}
        derived_synonyms = {other for derived in entry.derivations for other in lexicon.find_entry(derived).synonyms}
        is_verb = entry.parts_of_speech.startswith("v")
        abbreviations = {word[:length] for length in range(3, len(word) - 1)}
        lookups = [
            (Evidence.REMOTE, "hypernym", entry.base_forms),
            (Evidence.REMOTE, "form", entry.remote_hypernyms),
            (Evidence.REMOTE, "derivation", entry.hypernyms | entry.remote_hypernyms | entry.synonyms),
            (Evidence.REMOTE, "form", entry.synonyms | derived_synonyms),
            (Evidence.REMOTE, "derivation", derived_synonyms),
            (Evidence.REMOTE, "synonym", entry.base_forms),
            (Evidence.REMOTE, "definition", entry.base_forms | entry.hypernyms if is_verb else frozenset()),
            (Evidence.REMOTE, "prefix", entry.base_forms),
            (Evidence.HYPERNYM, "form", entry.hypernyms),
            (Evidence.SYNONYM, "form", mutual_synonyms | entry.derivations),
            (Evidence.SYNONYM, "derivation", entry.base_forms),
            (Evidence.SYNONYM, "abbreviation", abbreviations),
            (Evidence.SPELLING, "form", entry.base_forms),
        ]
        related: dict[int, dict[str, Evidence]] = defaultdict(dict)
        for evidence, relation, keys in lookups:
            for key in keys:
                for label_id, label_word in self._related_words.get((relation, key), ()):
                    related[label_id][label_word] = evidence
        return related

    def _index_label_words(self) -> dict[tuple[str, str], list[tuple[int, str]]]:
        related_words = defaultdict(list)
        for label_id, label in enumerate(self.labels):
            for word in label.words:
                entry = lexicon.find_entry(word)
                keys = {"form": entry.base_forms, "derivation": entry.derivations, "hypernym": entry.hypernyms}
                keys["definition"] = entry.defining_verbs
                keys["synonym"] = entry.synonyms
                keys["prefix"] = frozenset(word[:length] for length in range(MIN_PREFIX_LENGTH, len(word)))
                keys["abbreviation"] = frozenset() if entry.parts_of_speech else entry.base_forms
                for relation, related in keys.items():
                    for key in related:
                        related_words[relation, key].append((label_id, word))
        return related_words

    def _describe_property(self, property_id: int) -> str:
        """Return the label of a relation, after that of its heads' type if they have one declared type."""
        domain = self.index.domains[2 * property_id]
        type_ids = [type_id for type_id, node_type in enumerate(self.index.types) if node_type.kinds == domain]
        if not type_ids or self.index.properties[property_id].is_attribute:
            return self.labels[property_id].text
        return f"{self.labels[self.property_count + type_ids[0]].text} {self.labels[property_id].text}".strip()

    def _describe_type(self, node_type: NodeType) -> list[str]:
        """Return a list of members' names, and for an induced type also a list of its members' properties."""
        members = node_type.members[np.argsort(-self.index.degrees[node_type.members], kind="stable")[:PROFILE_SIZE]]
        texts = [", ".join(self.index.get_name(node)[:40].replace("_", " ") for node in members)]
        steps = [step for step in self.index.list_steps(node_type.kinds) if not step & 1][:PROFILE_SIZE]
        if steps and not node_type.label:
            texts.append(", ".join(self.labels[step // 2].text for step in steps))
        return texts

    def _encode_phrases(self, phrases: Sequence[str]) -> FloatArray:
        """Return unit vectors from which the mean vector of the phrase's language was subtracted."""
        is_latin = list(map(_is_latin, phrases))
        for language in set(is_latin) - self._means.keys():
            self._means[language] = self._encoder.encode_texts(_BACKGROUND_WORDS[language]).mean(axis=0)
        vectors = self._encoder.encode_texts(phrases) - np.array([self._means[language] for language in is_latin])
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6))
