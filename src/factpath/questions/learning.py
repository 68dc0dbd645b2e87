"""Adapting the parser to one graph, from questions with their answers or relations."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from factpath.core import progress
from factpath.core.errors import FactpathError
from factpath.names.tokens import normalize_name
from factpath.questions import ranker
from factpath.questions.language import lexicon, words
from factpath.questions.language.segmentation import Role
from factpath.questions.logic.graph_index import GraphIndex
from factpath.questions.parser_factory import ParserFactory
from factpath.questions.parsing.parser import Candidate, Parse
from factpath.questions.storage import Adaptation
from factpath.questions.supervision import TrainingQuestion, label_candidates, select_answer_nodes
from factpath.questions.vocabulary import Threshold, Vocabulary

log = logging.getLogger(__name__)

MAX_PARSED_QUESTIONS = 2000  # the others only teach which words name which relation
MIN_WORD_COUNT = 2
MIN_ASSOCIATION = 0.6  # the fraction of a word's questions that must agree on its meaning
MIN_THRESHOLD_AGREEMENT = 0.8
MIN_SINGLE_EXAMPLE_STRENGTH = 0.2
KNOWN_WORD_STRENGTH = 0.7
MAX_THRESHOLD_NODES = 5000
KNOWN_TYPE_STRENGTH = 0.5
_SIGNS = {">": 1, "<": -1}


class _Interval(NamedTuple):
    """The cutoffs that fit one question: from its highest value that is no answer's to its lowest that is."""

    low: float
    high: float


def adapt_parser(factory: ParserFactory, examples: Sequence[TrainingQuestion], weights: ranker.Weights) -> Adaptation:
    """Learn the graph's vocabulary, then fine-tune the ranker's `weights` with features of its words."""
    sample = examples[:: math.ceil(len(examples) / MAX_PARSED_QUESTIONS)]
    parses = [
        factory.parse_question(example.question)
        for example in progress.track_progress(sample, len(sample), "Parsing questions")
    ]
    thresholds = _learn_thresholds(parses, sample, factory.index)
    properties = learn_property_words(factory, examples)
    properties = {word: labels for word, labels in properties.items() if word not in thresholds}
    vocabulary = Vocabulary(properties, thresholds)
    parses = _parse_again(factory, parses, vocabulary, {*properties, *thresholds})
    vocabulary = replace(vocabulary, ignored_words=_learn_ignored_words(parses, sample, factory.index))
    parses = _parse_again(factory, parses, vocabulary, set(vocabulary.ignored_words))
    ranking_examples = [
        ranker.Example(parse.candidates, label_candidates(parse.candidates, example, factory.index))
        for parse, example in zip(parses, sample, strict=True)
    ]
    unparsed_count = sum(not any(example.is_correct) for example in ranking_examples)
    if unparsed_count == len(sample):
        raise FactpathError("No training question has a reading that gives its answer. Do they concern this graph?")
    if unparsed_count:
        log.warning("%d of %d training questions have no reading that gives their answer.", unparsed_count, len(sample))
    return Adaptation(vocabulary, ranker.fit_weights(ranking_examples, weights, include_lexical=True))


def learn_property_words(factory: ParserFactory, examples: Sequence[TrainingQuestion]) -> dict[str, list[str]]:
    """Return the properties that mostly join the name and the answer of the questions that contain a word."""
    word_counts: Counter[str] = Counter()
    pair_counts: Counter[tuple[str, int]] = Counter()
    for example in examples:
        sentence = factory.get_parser(example.question).segment_question(example.question)
        names = [name for name in factory.name_linker.link_names(sentence) if dict(name.features)["name_nested"] == 0]
        mentioned_nodes = [node for name in names for node in name.form.ids]
        if property_ids := _find_joining_properties(factory, example, mentioned_nodes):
            lemmas = {
                lexicon.get_lemma(token.text)
                for position, token in enumerate(sentence.tokens)
                if token.role is Role.CONTENT and not any(position in name.head for name in names)
                if sentence.get_part_of_speech(position) != "adjective"
            }
            word_counts.update(lemmas)
            pair_counts.update((lemma, property_id) for lemma in lemmas for property_id in property_ids)
    properties = defaultdict(list)
    for (word, property_id), count in sorted(pair_counts.items()):
        if count < MIN_ASSOCIATION * word_counts[word]:
            continue
        strengths = factory.get_parser(word).matcher.match_phrase(word, (word,)).strengths
        is_confirmed = count >= MIN_WORD_COUNT or strengths[property_id] >= MIN_SINGLE_EXAMPLE_STRENGTH
        is_type_word = strengths[len(factory.index.properties) :].max(initial=0) >= KNOWN_TYPE_STRENGTH
        is_known = is_type_word or strengths.max() >= KNOWN_WORD_STRENGTH or word in words.DEGREE_QUESTIONS
        if is_confirmed and not is_known:
            properties[word].append(factory.index.properties[property_id].label)
    return dict(properties)


def _find_joining_properties(factory: ParserFactory, example: TrainingQuestion, nodes: list[int]) -> set[int]:
    if example.relation >= 0 or not example.answers:
        return {example.relation} - {-1}
    index = factory.index
    adjacency = index.adjacency
    answer = min(example.answers)
    answer_nodes = {
        *factory.name_linker.names.get_ids(normalize_name(answer)),
        *index.graph.entities.get_indexer([answer]),
    }
    property_ids = set()
    for node in nodes:
        steps = adjacency.group_relations[adjacency.entity_offsets[node] : adjacency.entity_offsets[node + 1]]
        rows, tails = adjacency.get_answers(np.full(len(steps), node), steps)
        is_answer = np.isin(tails, list(answer_nodes))
        is_value = tails >= index.entity_count
        is_answer[is_value] = select_answer_nodes(tails[is_value], [answer], index)
        property_ids.update((steps[rows[is_answer]] // 2).tolist())
    return property_ids


def _parse_again(
    factory: ParserFactory, parses: list[Parse], vocabulary: Vocabulary, new_words: set[str]
) -> list[Parse]:
    factory.set_vocabulary(vocabulary)
    return [
        factory.parse_question(parse.sentence.text) if new_words & _get_lemmas(parse) else parse for parse in parses
    ]


def _get_lemmas(parse: Parse) -> set[str]:
    return {lexicon.get_lemma(token.text) for token in parse.sentence.tokens}


def _list_unknown_lemmas(candidate: Candidate) -> set[str]:
    return {lexicon.get_lemma(word.lower()) for word in candidate.unknown_words}


def _learn_ignored_words(
    parses: list[Parse], examples: Sequence[TrainingQuestion], index: GraphIndex
) -> frozenset[str]:
    """Return the words without which most of their questions are answered correctly."""
    word_counts = Counter(lemma for parse in parses for lemma in _get_lemmas(parse))
    ignored_counts: Counter[str] = Counter()
    for parse, example in zip(parses, examples, strict=True):
        labels = label_candidates(parse.candidates[:3], example, index) if example.answers else []
        if any(labels):
            ignored_counts.update(_list_unknown_lemmas(parse.candidates[labels.index(True)]))
    return frozenset(
        word
        for word, count in ignored_counts.items()
        if count >= max(MIN_WORD_COUNT, MIN_ASSOCIATION * word_counts[word])
    )


def _learn_thresholds(
    parses: list[Parse], examples: Sequence[TrainingQuestion], index: GraphIndex
) -> dict[str, list[Threshold]]:
    """Find the unknown words that keep only those nodes of a reading whose attribute is above or below a value."""
    intervals: dict[tuple[str, int, str], list[_Interval]] = defaultdict(list)
    for parse, example in zip(parses, examples, strict=True):
        candidate = parse.candidates[0] if parse.candidates and example.answers is not None else None
        if not candidate or not candidate.unknown_words or not isinstance(nodes := candidate.denotation, np.ndarray):
            continue
        is_answer = select_answer_nodes(nodes[:MAX_THRESHOLD_NODES], example.answers or (), index)
        if is_answer.sum() != len(example.answers or ()) or not 0 < len(nodes) <= MAX_THRESHOLD_NODES:
            continue
        for step in filter(index.is_numeric, index.list_steps(index.get_kinds(nodes))):
            rows, value_nodes = index.adjacency.get_answers(nodes, np.full(len(nodes), step))
            for word, (operator, sign) in product(_list_unknown_lemmas(candidate), _SIGNS.items()):
                values = sign * index.numbers[value_nodes]
                interval = _Interval(
                    values[~is_answer[rows]].max(initial=-np.inf), values[is_answer[rows]].min(initial=np.inf)
                )
                intervals[word, step, operator].append(interval)
    thresholds = defaultdict(list)
    for (word, step, operator), word_intervals in intervals.items():
        if (cutoff := _find_cutoff(word_intervals)) is not None:
            thresholds[word].append(Threshold(index.properties[step // 2].label, operator, _SIGNS[operator] * cutoff))
    return dict(thresholds)


def _find_cutoff(intervals: list[_Interval]) -> float | None:
    """Return the number with the fewest digits that most of `intervals` contain."""
    lows, highs = np.array(intervals).T
    is_member = (lows[:, None] >= lows) & (lows[:, None] < highs)  # [candidate cutoffs, intervals]
    agrees = is_member[is_member.sum(axis=1).argmax()]
    informative_count = (agrees & np.isfinite(lows) & np.isfinite(highs)).sum()
    if agrees.mean() < MIN_THRESHOLD_AGREEMENT or informative_count < MIN_WORD_COUNT:
        return None
    low, high = lows[agrees].max(), highs[agrees].min()
    roundings = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return next((cutoff for cutoff in roundings if low <= cutoff < high), None)
