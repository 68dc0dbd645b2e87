"""Entity linking: disambiguation of a mention by its name, its NER type and the other mentions in its passage."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factpath.core.arrays import FloatArray
from factpath.graph.adjacency import facts_to_edges
from factpath.graph.graph import LIST_SEPARATOR, Graph
from factpath.io.identifiers import normalize_freebase_id
from factpath.names.matching import NameMatcher
from factpath.names.tokens import CJK_RUN_PATTERN, normalize_name, strip_namespace, strip_qualifier, tokenize_text

UNLINKED = -1
MAX_CANDIDATES = 20
# Log odds, tuned on NYT10's training sentences. These three are relative to an entity that is not in the graph.
NAME_LOG_ODDS = 4.0
SHORT_NAME_LOG_ODDS = 3.0
SYNONYM_LOG_ODDS = 0.5
TYPE_CONFLICT_WEIGHT = -3.0
NEIGHBOR_WEIGHT = 2.5
SHARED_NEIGHBOR_WEIGHT = 4.0
DESCRIPTION_WEIGHT = 1.5
DEGREE_WEIGHT = 0.7
NAME_AMBIGUITY_WEIGHT = -1.2
MIN_CONTEXT_FREE_LOG_ODDS = 2  # a single candidate with at least these log odds is not scored by its context
MIN_LINK_PROBABILITY = 0.55  # below it, the mention stays unlinked
MIN_MENTIONED_ENTITIES = 50  # `fit_priors` needs this many mentioned entities, and as many unmentioned ones

PERSON = "PERSON"
LOCATION = "PLACE"
ORGANIZATION = "GROUP"
CREATIVE_WORK = "WORK"
# The NER type of each spaCy label, and the patterns that map a graph's type labels to the same types.
NER_TYPE_BY_LABEL = {
    "PERSON": PERSON,
    "PER": PERSON,
    "GPE": LOCATION,
    "LOC": LOCATION,
    "FAC": LOCATION,
    "ORG": ORGANIZATION,
    "WORK_OF_ART": CREATIVE_WORK,
}
_TYPE_PATTERNS = {
    PERSON: r"person|human|athlete|politician|actor|^q5$|人物",
    LOCATION: r"location|place|city|country|state|province|region|continent|river|airport|地点|城市|国家",
    ORGANIZATION: r"organi[sz]ation|company|business|team|university|agency|party|group|机构|企业|学校",
    CREATIVE_WORK: r"film$|movie|book$|album|song|tv_program|written_work|作品",
}
_LEGAL_SUFFIX_PATTERN = re.compile(r",? (?:Inc|Corp|Corporation|Ltd|LLC|plc|AG|GmbH)\.?$")


class Mention(NamedTuple):
    start: int
    end: int
    key: str  # `normalize_name` of its text
    ner_type: str = ""  # "" if unknown
    entity: int = UNLINKED  # the target, if the source text has a link


class _NameVariant(NamedTuple):
    text: str
    key: str
    log_odds: float


class _EntityContext(NamedTuple):
    neighbors: set[int]
    description_words: set[str]


class EntityLinker:
    """Links mentions by the names, types and edges of `graph`, which therefore must contain no test facts."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.candidates_by_key: dict[str, dict[int, float]] = defaultdict(dict)
        self.labels = [*graph.entities.tolist(), ""]  # `labels[UNLINKED]` is ""
        self.entity_id_by_label = {
            normalize_freebase_id(label): entity for entity, label in enumerate(self.labels[:-1])
        }
        self.degrees = graph.adjacency.get_degrees(np.arange(len(graph.nodes)))
        self.priors: FloatArray = DEGREE_WEIGHT * (np.log1p(self.degrees) - np.log1p(self.degrees).mean())
        surface_forms = []
        for entity, row in enumerate(zip(graph.names.tolist(), graph.nodes["synonyms"].tolist(), strict=True)):
            for surface_form, key, log_odds in _iter_name_variants(*row):
                self.candidates_by_key[key][entity] = max(log_odds, self.candidates_by_key[key].get(entity, log_odds))
                surface_forms.append(surface_form)
        # A word that occurs in many names, such as a first name, often refers to an entity that is not in the graph.
        self.name_token_counts = Counter(
            word for key in self.candidates_by_key if " " in key for word in set(key.split())
        )
        self.matcher = NameMatcher(dict.fromkeys(surface_forms))

    def fit_priors(self, mention_keys: Sequence[str]) -> None:
        """Fit `priors` to a corpus's unambiguous mentions, from each entity's types, relations and neighbors."""
        from sklearn.linear_model import LogisticRegression

        entity_by_key = {
            key: next(iter(candidates))
            for key, candidates in self.candidates_by_key.items()
            if list(candidates.values()) == [NAME_LOG_ODDS]
        }
        entities = np.unique(np.array(list(entity_by_key.values()), int))
        mentioned_entities = [entity_by_key[key] for key in mention_keys if key in entity_by_key]
        mention_counts = np.bincount(mentioned_entities, minlength=len(self.degrees))
        is_mentioned = mention_counts[entities] > 0
        if min(is_mentioned.sum(), (~is_mentioned).sum()) < MIN_MENTIONED_ENTITIES:
            return
        heads, _, tails = facts_to_edges(self.graph.facts).T
        mentions_per_edge = mention_counts / np.maximum(self.degrees, 1)
        neighbor_mentions = np.bincount(heads, mentions_per_edge[tails], len(mention_counts))
        feature_blocks = [
            self._type_matrix,
            self.graph.relation_entity_counts.T > 0,
            np.column_stack([self.priors, np.log(0.1 + neighbor_mentions)]),
        ]
        features = sparse.hstack([sparse.csr_array(block, dtype=float) for block in feature_blocks], "csr")
        classifier = LogisticRegression(alpha=10, max_iter=300).fit(features[entities], is_mentioned)
        log_odds = classifier.decision_function(features)
        self.priors = log_odds - np.median(log_odds[entities[is_mentioned]])

    def find_entity(self, label: str) -> int:
        """Return the entity whose identifier or unambiguous name is `label`, or `UNLINKED` if there is none."""
        if (entity := self.entity_id_by_label.get(normalize_freebase_id(label))) is not None:
            return entity
        candidates = self.candidates_by_key.get(normalize_name(label), {})
        exact_matches = [entity for entity, log_odds in candidates.items() if log_odds == NAME_LOG_ODDS]
        matches = exact_matches or [
            entity for entity, log_odds in candidates.items() if log_odds >= SHORT_NAME_LOG_ODDS
        ]
        return matches[0] if len(matches) == 1 else UNLINKED

    def link_mentions(self, mentions: Sequence[Mention], text: str, *, document_entity: int = UNLINKED) -> list[int]:
        """Return an entity or `UNLINKED` for each mention in `text`. `document_entity` is the document's subject."""
        scores_by_mention = {mention: self._score_candidates(mention) for mention in mentions}
        top_entity_by_key = {
            mention.key: max(scores, key=scores.__getitem__) for mention, scores in scores_by_mention.items() if scores
        }
        get_words = cache(lambda: set(tokenize_text(text)))
        entity_by_surname: dict[str, int] = {}
        entities = []
        for mention in mentions:
            scores = scores_by_mention[mention]
            if mention.entity != UNLINKED:
                entity = mention.entity
            elif mention.key in entity_by_surname:
                entity = entity_by_surname[mention.key]
            elif not scores:
                entity = UNLINKED
            elif document_entity in scores:
                entity = document_entity
            else:
                if len(scores) > 1 or max(scores.values()) < MIN_CONTEXT_FREE_LOG_ODDS:
                    other_entities = (entity for key, entity in top_entity_by_key.items() if key != mention.key)
                    context_entities = {document_entity, *other_entities} - {UNLINKED}
                    context_words = get_words() - set(mention.key.split())
                    scores = {
                        candidate: score + self._score_context(candidate, context_entities, context_words)
                        for candidate, score in scores.items()
                    }
                entity = _select_entity(scores)
            if mention.ner_type == PERSON and " " in mention.key and mention.key.isascii():
                entity_by_surname[mention.key.rpartition(" ")[2]] = entity
            entities.append(entity)
        return entities

    def _score_candidates(self, mention: Mention) -> dict[int, float]:
        """Return the log odds of the top `MAX_CANDIDATES` entities for `mention`, without its context."""
        if mention.entity != UNLINKED:
            return {mention.entity: NAME_LOG_ODDS}
        candidates = self.candidates_by_key.get(mention.key) or self.candidates_by_key.get("the " + mention.key) or {}
        ambiguity_penalty = NAME_AMBIGUITY_WEIGHT * math.log(max(self.name_token_counts[mention.key], 1))
        scores = {
            entity: name_score
            + ambiguity_penalty
            + self.priors[entity]
            + TYPE_CONFLICT_WEIGHT * self._has_type_conflict(entity, mention.ner_type)
            for entity, name_score in candidates.items()
        }
        return dict(sorted(scores.items(), key=lambda item: -item[1])[:MAX_CANDIDATES])

    def _has_type_conflict(self, entity: int, ner_type: str) -> bool:
        return bool(ner_type and self._ner_types[entity] and ner_type not in self._ner_types[entity])

    def _score_context(self, entity: int, context_entities: set[int], context_words: set[str]) -> float:
        """Return log odds from the paths from `entity` to `context_entities`, and its description's rare words."""
        neighbors, description_words = self._get_entity_context(entity)
        edge_score = 0.0
        shared_neighbor_score = 0.0
        for other_entity in context_entities - {entity}:
            other_neighbors = self._get_entity_context(other_entity).neighbors
            if other_entity in neighbors:
                edge_score += min(1.0, 4 / math.log(2 + self.degrees[other_entity]))
            shared_neighbor_score += (
                sum(1 / math.sqrt(self.degrees[neighbor]) for neighbor in neighbors & other_neighbors)
                / math.log(2 + len(neighbors))
                / math.log(2 + len(other_neighbors))
            )
        description_score = sum(self._idf_by_word[word] for word in description_words & context_words)
        return (
            NEIGHBOR_WEIGHT * min(edge_score, 1.5)
            + SHARED_NEIGHBOR_WEIGHT * min(shared_neighbor_score, 0.5)
            + DESCRIPTION_WEIGHT * min(description_score, 2.0)
        )

    @cached_property
    def _get_entity_context(self) -> Callable[[int], _EntityContext]:
        """The cached `_build_entity_context`. It is created on first use, because it cannot be pickled for a worker."""
        return lru_cache(2**14)(self._build_entity_context)

    def _build_entity_context(self, entity: int) -> _EntityContext:
        adjacency = self.graph.adjacency
        start, end = adjacency.group_offsets[adjacency.entity_offsets[entity : entity + 2]]
        return _EntityContext(set(adjacency.tails[start:end].tolist()), self._description_words[entity])

    @cached_property
    def _description_words(self) -> list[set[str]]:
        texts = (self.graph.nodes["name"] + " " + self.graph.nodes["description"].str[:300]).tolist()
        return [set(tokenize_text(text)) for text in texts]

    @cached_property
    def _idf_by_word(self) -> dict[str, float]:
        """Inverse document frequency, scaled from 1 for a rare word to 0 for one in a tenth of the descriptions."""
        counts = Counter(word for words in self._description_words for word in words)
        max_count = max(len(self._description_words) / 10, 3)
        return {word: max(min(math.log(max_count / count) / 3, 1.0), 0.0) for word, count in counts.items()}

    @cached_property
    def _type_matrix(self) -> sparse.csr_array:
        labels = self.graph.nodes["type"].reset_index(drop=True).str.split(LIST_SEPARATOR, regex=False).explode()
        return sparse.csr_array((np.ones(len(labels)), (labels.index, labels.factorize()[0])))

    @cached_property
    def _ner_types(self) -> list[set[str]]:
        @cache
        def match_ner_types(type_label: str) -> set[str]:
            type_name = type_label.rpartition("/")[2].lower()
            return {ner_type for ner_type, pattern in _TYPE_PATTERNS.items() if re.search(pattern, type_name)}

        type_lists = self.graph.nodes["type"].tolist()
        return [set().union(*map(match_ner_types, type_list.split(LIST_SEPARATOR))) for type_list in type_lists]


def _select_entity(log_odds_by_entity: dict[int, float]) -> int:
    """Return the most probable entity, or `UNLINKED` if its probability is below `MIN_LINK_PROBABILITY`."""
    entity = max(log_odds_by_entity, key=log_odds_by_entity.__getitem__)
    total_odds = 1 + sum(map(math.exp, log_odds_by_entity.values()))
    return UNLINKED if math.exp(log_odds_by_entity[entity]) < MIN_LINK_PROBABILITY * total_odds else entity


def _iter_name_variants(name: str, synonyms: str) -> Iterator[_NameVariant]:
    name = strip_namespace(name)
    short_name = _LEGAL_SUFFIX_PATTERN.sub("", strip_qualifier(name))
    variants = [(name, NAME_LOG_ODDS), (short_name, SHORT_NAME_LOG_ODDS), (short_name.split(", ")[0], SYNONYM_LOG_ODDS)]
    for synonym in filter(None, synonyms.split(LIST_SEPARATOR)):
        is_translation = bool(CJK_RUN_PATTERN.search(synonym)) != bool(CJK_RUN_PATTERN.search(name))
        variants.append((synonym, NAME_LOG_ODDS if is_translation else SYNONYM_LOG_ODDS))
    for text, log_odds in dict(reversed(variants)).items():  # of equal texts, the first has precedence
        if key := normalize_name(text):
            yield _NameVariant(text, key, log_odds)
