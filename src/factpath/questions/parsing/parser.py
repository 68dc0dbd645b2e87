"""The semantic parser: from a question to candidate queries, each with its features and its denotation."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from factpath.questions.language import lexicon, words
from factpath.questions.language.segmentation import Role, segment_question
from factpath.questions.logic.execution import Denotation, Executor
from factpath.questions.logic.forms import Query
from factpath.questions.parsing.bridges import BridgeFinder
from factpath.questions.parsing.chart import parse_chart
from factpath.questions.parsing.context import Context
from factpath.questions.parsing.items import Features, Item, score_features
from factpath.questions.parsing.linking import Linker, Links
from factpath.questions.parsing.matching import SchemaMatcher
from factpath.questions.parsing.name_linking import NameLinker
from factpath.questions.parsing.queries import complete_query
from factpath.questions.parsing.sentence import ROOT_OPERATORS, Sentence
from factpath.questions.vocabulary import Vocabulary

MAX_CANDIDATES = 40
MAX_PARSED_TOKENS = 24
# An unused word is accounted for if it is at least this strong a match for a label that the query uses.
MIN_SUPPORT = {"verb": 0.28, "adjective": 0.45, "noun": 0.45, "unknown": 0.45}


class Candidate(NamedTuple):
    query: Query
    denotation: Denotation
    answer_key: object  # equal for candidates whose answers have the same names
    features: dict[str, float]  # summed over the parse
    peak_features: dict[str, float]  # the maximum of each
    unknown_words: tuple[str, ...]  # if there are any, the candidate cannot be the answer


class Parse(NamedTuple):
    sentence: Sentence
    links: Links
    candidates: list[Candidate]


class SemanticParser:
    def __init__(self, matcher: SchemaMatcher, name_linker: NameLinker, vocabulary: Vocabulary) -> None:
        self.index = matcher.index
        self.matcher = matcher
        self.name_linker = name_linker
        self.vocabulary = vocabulary
        self.executor = Executor(self.index)
        self._linker = Linker(matcher, name_linker, vocabulary)
        self._bridge_finder = BridgeFinder(matcher)

    def segment_question(self, question: str) -> Sentence:
        return Sentence(question, segment_question(question, self.name_linker.names.find_chinese_names))

    def parse_question(self, question: str) -> Parse:
        sentence = self._linker.split_compounds(self.segment_question(question))
        links = self._linker.link_sentence(sentence)
        context = Context(sentence, self.index, self.matcher, self.executor, self._bridge_finder, links.strengths)
        positions = {position for position, token in enumerate(sentence.tokens) if token.role is not Role.FUNCTION}
        positions |= {item.start for item in links.items if positions.isdisjoint(item.head)}
        skip_features = {
            position: self._compute_skip_features(sentence, links, position) for position in sorted(positions)
        }
        items = parse_chart(context, links.items, skip_features) if len(positions) <= MAX_PARSED_TOKENS else []
        candidates = sorted(
            (candidate for item in items for candidate in self._create_candidates(context, links, item)),
            key=lambda candidate: -score_features(tuple(candidate.features.items())),
        )
        best_candidates: dict[object, Candidate] = {}
        for candidate in candidates:
            best_candidates.setdefault((candidate.query, bool(candidate.unknown_words)), candidate)
        return Parse(sentence, links, list(best_candidates.values())[:MAX_CANDIDATES])

    def classify_unused_token(self, sentence: Sentence, position: int) -> str:
        """Return `optional`, `required`, or the part of speech of a word that needs support to be left unused."""
        token = sentence.tokens[position]
        if lexicon.get_lemma(token.text) in self.vocabulary.ignored_words:
            return "optional"
        if token.role is Role.FUNCTION or token.tag in ROOT_OPERATORS:
            return "optional"
        is_counted = sentence.focus[:1] == [position] and sentence.get_tag(position - 1) == "count"
        if token.role is Role.LIGHT and not token.is_capitalized:
            is_classifier = (
                lexicon.get_lemma(token.text) in words.CLASSIFIERS and sentence.get_tag(position + 1) != "of"
            )
            return "required" if is_classifier or (is_counted and token.text in ("people", "人")) else "optional"
        is_name = token.key in self.name_linker.names and (sentence.has_capitals or sentence.is_chinese)
        is_name = is_name and not lexicon.find_entry(token.text).parts_of_speech.startswith("v")
        if token.role is not Role.CONTENT or token.is_capitalized or is_name or token.text in words.DEGREE_QUESTIONS:
            return "required"
        part_of_speech = sentence.get_part_of_speech(position)
        has_argument = sentence.get_tag(position + 1) == "of" and sentence.tokens[position + 1].text == "of"
        is_possessed = sentence.get_tag(position - 1) == "possessive" and not sentence.is_chinese
        return (
            "required"
            if sentence.focus[:1] == [position] or token.tag == "prefix" or has_argument or is_possessed
            else part_of_speech
        )

    def _compute_skip_features(self, sentence: Sentence, links: Links, position: int) -> Features:
        token_class = self.classify_unused_token(sentence, position)
        strength = float(links.strengths[position].max()) if position in links.strengths else 0.0
        lexical_feature = (f"skip:{lexicon.get_lemma(sentence.tokens[position].text)}", 1.0)
        if token_class == "optional":
            is_classifier = lexicon.get_lemma(sentence.tokens[position].text) in words.CLASSIFIERS
            return (
                ("skip_light_match", max(2 * strength - 1, 0)),
                ("skip_classifier", float(is_classifier)),
                lexical_feature,
            )
        return ((f"skip_{token_class}", 1.0), ("skip_linkable", strength), lexical_feature)

    def _create_candidates(self, context: Context, links: Links, item: Item) -> Iterator[Candidate]:
        unknown_words = []
        support_features = []
        for position in sorted(item.skipped):
            token_class = self.classify_unused_token(context.sentence, position)
            if token_class == "optional":
                continue
            strengths = links.strengths.get(position)
            support = 0.0 if strengths is None else float(np.max(strengths[list(item.labels)], initial=0))
            support_features.append(("skip_unsupported", 1 - support))
            if support < MIN_SUPPORT.get(token_class, np.inf):
                unknown_words.append(context.sentence.get_surface_text(position, position + 1))
        for query, query_features in complete_query(context, item):
            features: dict[str, float] = defaultdict(float)
            peaks: dict[str, float] = defaultdict(float)
            for name, value in (*item.features, *support_features, *query_features):
                if value:
                    features[name] += value
                    peaks[name] = max(peaks[name], value, key=abs)
            if "empty_phrase" in features:
                features["empty_with_weak_link"] = peaks["empty_with_weak_link"] = max(peaks["link_weakness"] - 0.3, 0)
            denotation = self.executor.execute_query(query)
            key = self._compute_answer_key(denotation)
            yield Candidate(query, denotation, key, dict(features), dict(peaks), tuple(unknown_words))

    def _compute_answer_key(self, denotation: Denotation) -> object:
        if not isinstance(denotation, np.ndarray):
            return denotation
        if len(denotation) == 1 and not np.isnan(number := self.index.numbers[denotation[0]]):
            return float(number)
        return hash(
            (np.unique(self.index.name_codes[denotation]) if self.index.name_properties else denotation).tobytes()
        )
