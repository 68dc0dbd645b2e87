"""The trained network of the default detector: a matcher for any relation, and a classifier of the seen relations."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from factpath.core.arrays import FloatArray, IntArray, compute_offsets, concatenate_ranges, make_batch_slices
from factpath.questions.tokens import extract_terms
from factpath.training.loop import make_shuffled_batches, take_gradient_step, use_torch_seed

HIDDEN_SIZE = 128
BATCH_SIZE = 512
LEARNING_RATE = 0.005
INVERSE_TEMPERATURE = 12.0
DROPOUT = 0.15
MIN_STEPS_PER_EPOCH = 10  # with few questions, an epoch makes several passes over them


class TextBatch(NamedTuple):
    vectors: Tensor  # [texts, dimensions]
    term_ids: Tensor  # concatenated
    offsets: Tensor  # [texts] the start of each text in `term_ids`


class EncodedTexts(NamedTuple):
    """The dense vectors of questions or relations, and their term IDs as ragged rows."""

    vectors: FloatArray
    offsets: IntArray
    term_ids: IntArray

    def select_tensors(self, rows: IntArray) -> TextBatch:
        term_counts = np.diff(self.offsets)[rows]
        return TextBatch(
            vectors=torch.as_tensor(self.vectors[rows]),
            term_ids=torch.as_tensor(self.term_ids[concatenate_ranges(self.offsets[rows], term_counts)]),
            offsets=torch.as_tensor(compute_offsets(term_counts)[:-1]),
        )


def build_vocabulary(questions: Sequence[str]) -> list[str]:
    counts = Counter(term for text in questions for term in set(extract_terms(text)))
    return sorted(term for term, count in counts.items() if count >= 1 + min(len(questions) // 2000, 2))


def build_encoded_texts(texts: Sequence[str], vectors: FloatArray, term_id_by_term: dict[str, int]) -> EncodedTexts:
    rows = [[term_id_by_term[term] for term in extract_terms(text) if term in term_id_by_term] for text in texts]
    return EncodedTexts(
        vectors,
        compute_offsets(np.array(list(map(len, rows)), int)),
        np.array([term for row in rows for term in row], np.int64),
    )


class RelationClassifier(nn.Module):
    """Two heads over one question vector.

    The matcher embeds any relation by an affine adapter over its sentence encoder and graph vectors, plus its term
    embeddings. The classifier has a free weight vector for each seen relation.

    The attribute names are the keys of stored weights: `asked` is the question projection, `classes` the classifier's
    output layer, and `seen` the relation ID of each class.
    """

    seen: Tensor
    priors: Tensor

    def __init__(
        self, term_count: int, question_dimensions: int, relation_dimensions: int, seen_relation_count: int
    ) -> None:
        super().__init__()
        self.terms = nn.EmbeddingBag(term_count + 1, HIDDEN_SIZE, mode="sum")
        self.asked = nn.Linear(question_dimensions, HIDDEN_SIZE)
        self.hidden = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE)
        self.adapter = nn.Linear(relation_dimensions, HIDDEN_SIZE)
        self.classes = nn.Linear(HIDDEN_SIZE, seen_relation_count)
        nn.init.normal_(self.terms.weight, std=0.03)
        self.register_buffer("seen", torch.zeros(seen_relation_count, dtype=torch.long))
        self.register_buffer("priors", torch.zeros(seen_relation_count))  # the log of each class's question count

    def encode_questions(self, vectors: Tensor, term_ids: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Return unit vectors for the matcher, and the classifier's logits [questions, seen relations]."""
        embeddings = self.asked(vectors * 3) + self.terms(term_ids, offsets)
        embeddings = functional.dropout(embeddings, DROPOUT, self.training)
        unit_vectors = functional.normalize(embeddings)
        logits = self.classes(embeddings + self.hidden(embeddings).relu()) + self.priors
        return unit_vectors, logits

    def encode_relations(self, vectors: Tensor, term_ids: Tensor, offsets: Tensor) -> Tensor:
        return functional.normalize(
            self.adapter(functional.dropout(vectors, DROPOUT, self.training)) + self.terms(term_ids, offsets)
        )

    @torch.no_grad()
    def compute_features(
        self,
        questions: EncodedTexts,
        rows: IntArray,
        relations: EncodedTexts,
        *,
        question_indices: IntArray,
        candidates: IntArray,
    ) -> dict[str, FloatArray]:
        """Return the features of each pair of `question_indices` (sorted indices into `rows`) and `candidates`."""
        relation_vectors = self.encode_relations(*relations.select_tensors(np.arange(len(relations.vectors))))
        seen_vectors = relation_vectors[self.seen]
        class_id_by_relation = torch.full((len(relation_vectors),), -1)
        class_id_by_relation[self.seen] = torch.arange(len(self.seen))
        batch_features = []
        for batch in make_batch_slices(len(rows), 2048):
            pair_slice = slice(*np.searchsorted(question_indices, [batch.start, batch.stop]))
            batch_indices = question_indices[pair_slice] - batch.start
            candidate_vectors = relation_vectors[candidates[pair_slice]]
            class_ids = class_id_by_relation[candidates[pair_slice]]
            is_seen = class_ids >= 0
            question_vectors, logits = self.encode_questions(*questions.select_tensors(rows[batch]))
            log_probabilities = logits.log_softmax(1)
            matcher_logits = INVERSE_TEMPERATURE * question_vectors @ seen_vectors.T + self.priors
            similarities = (question_vectors[batch_indices] * candidate_vectors).sum(1)
            expected_vectors = log_probabilities.exp() @ seen_vectors
            batch_features.append(
                {
                    "matcher": similarities,
                    "matcher_among_seen": INVERSE_TEMPERATURE * similarities
                    - matcher_logits.logsumexp(1)[batch_indices],
                    "memory": log_probabilities[batch_indices, class_ids].clamp(min=-15) * is_seen,
                    "like_the_recalled": expected_vectors[batch_indices].mul(candidate_vectors).sum(1),
                    "memory_best": log_probabilities.max(1).values[batch_indices],
                    "seen": is_seen,
                    "questions_seen": self.priors[class_ids] * is_seen,
                }
            )
        return {
            name: torch.cat([features[name] for features in batch_features]).float().numpy()
            for name in batch_features[0]
        }


class ClassifierTrainer:
    def __init__(
        self,
        model: RelationClassifier,
        questions: EncodedTexts,
        rows: IntArray,
        target_relations: IntArray,
        relations: EncodedTexts,
    ) -> None:
        self.model = model
        self.questions = questions
        self.rows = rows
        seen_relations, self.class_ids, counts = np.unique(target_relations, return_inverse=True, return_counts=True)
        model.seen[:] = torch.as_tensor(seen_relations)
        model.priors[:] = torch.as_tensor(np.log(counts))
        self.relations = relations.select_tensors(seen_relations)
        self.class_weights = torch.as_tensor(counts**-0.5, dtype=torch.float32)
        self.optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, (0.0, 0.99), fused=True)

    def make_batches(self, rng: np.random.Generator) -> list[IntArray]:
        pass_count = math.ceil(MIN_STEPS_PER_EPOCH * BATCH_SIZE / max(len(self.rows), BATCH_SIZE))
        return [
            batch
            for _ in range(pass_count)
            for batch in make_shuffled_batches(np.arange(len(self.rows)), BATCH_SIZE, rng)
        ]

    def train_batch(self, batch: IntArray, rng: np.random.Generator) -> float:
        """Train both heads. The matcher's logits include the log priors, so it need not learn relation frequencies."""
        with use_torch_seed(int(rng.integers(2**31))):
            question_vectors, logits = self.model.encode_questions(*self.questions.select_tensors(self.rows[batch]))
            relation_vectors = self.model.encode_relations(*self.relations)
        matcher_logits = INVERSE_TEMPERATURE * question_vectors @ relation_vectors.T + 0.5 * self.model.priors
        targets = torch.as_tensor(self.class_ids[batch])
        loss = functional.cross_entropy(matcher_logits, targets, self.class_weights) + functional.cross_entropy(
            logits, targets
        )
        return take_gradient_step(self.optimizer, loss)
