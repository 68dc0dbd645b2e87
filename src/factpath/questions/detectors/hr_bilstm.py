"""HR-BiLSTM (Yu et al., ACL 2017), the relation detector that the adapters are added to.

Two stacked BiLSTMs encode a question, and their outputs are added and max-pooled. A relation's name, and its vector as
a sequence of one, pass through the first BiLSTM and are max-pooled together. The score is the cosine similarity.

Departures: a name is truncated or padded to its last `MAX_NAME_TOKENS` tokens, so that all names form one batch.
"""

from collections import Counter
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from factpath.core.arrays import IntArray
from factpath.questions.detectors.pretrained_vectors import PretrainedVectors
from factpath.questions.question_sets import QuestionSet
from factpath.questions.tokens import split_relation_label, tokenize_question

PADDING_ID = 0
UNKNOWN_ID = 1
MAX_NAME_TOKENS = 7
MAX_QUESTION_TOKENS = 24


class TokenizedQuestions(NamedTuple):
    """Token IDs. The vocabulary has the words that occur at least twice in training, and those of relation names."""

    vocabulary: list[str]
    question_token_ids: IntArray  # [questions, MAX_QUESTION_TOKENS]
    name_token_ids: IntArray  # [relations, MAX_NAME_TOKENS]

    @classmethod
    def from_question_set(cls, questions: QuestionSet, training_rows: IntArray) -> Self:
        question_tokens = [
            tokenize_question(text)[:MAX_QUESTION_TOKENS] or [""] for text in questions.table["masked"].tolist()
        ]
        names = [
            tokenize_question(" ".join(split_relation_label(label)))[-MAX_NAME_TOKENS:] or [""]
            for label in questions.relations["label"]
        ]
        counts = Counter(word for row in training_rows for word in question_tokens[row])
        vocabulary = sorted({word for word, count in counts.items() if count > 1}.union(*names))
        token_id_by_word = {word: UNKNOWN_ID + 1 + index for index, word in enumerate(vocabulary)}

        def to_padded_ids(texts: list[list[str]], width: int) -> IntArray:
            return np.array(
                [
                    [token_id_by_word.get(word, UNKNOWN_ID) for word in words] + [PADDING_ID] * (width - len(words))
                    for words in texts
                ]
            )

        return cls(
            vocabulary, to_padded_ids(question_tokens, MAX_QUESTION_TOKENS), to_padded_ids(names, MAX_NAME_TOKENS)
        )


class HrBiLstm(nn.Module):
    def __init__(
        self, tokenized: TokenizedQuestions, pretrained_vectors: PretrainedVectors, hidden_size: int, dropout: float
    ) -> None:
        super().__init__()
        dimensions = pretrained_vectors.relations.shape[1]
        embeddings = functional.normalize(torch.randn(UNKNOWN_ID + 1 + len(tokenized.vocabulary), dimensions))
        for token_id, word in enumerate(tokenized.vocabulary, UNKNOWN_ID + 1):
            embeddings[token_id] = torch.as_tensor(pretrained_vectors.words.get(word, embeddings[token_id]))
        self.word_embeddings = nn.Embedding.from_pretrained(embeddings, freeze=False, padding_idx=PADDING_ID)
        self.first_lstm = nn.LSTM(dimensions, hidden_size, bidirectional=True)
        self.second_lstm = nn.LSTM(2 * hidden_size, hidden_size, bidirectional=True)
        self.dropout = dropout

    def encode_questions(self, token_ids: Tensor) -> Tensor:
        """Return unit vectors for `token_ids` [questions, length], which has no padding."""
        first_outputs = self.first_lstm(self._prepare_inputs(self.word_embeddings(token_ids.T)))[0]
        return functional.normalize((first_outputs + self.second_lstm(first_outputs)[0]).max(dim=0).values.float())

    def encode_relations(self, name_token_ids: Tensor, vectors: Tensor) -> Tensor:
        """Return unit vectors from `name_token_ids` [batch, MAX_NAME_TOKENS] and `vectors` [batch, dimensions]."""
        name_outputs, _ = self.first_lstm(self._prepare_inputs(self.word_embeddings(name_token_ids.T)))
        name_outputs = name_outputs.masked_fill((name_token_ids.T == PADDING_ID)[..., None], -1)
        vector_outputs, _ = self.first_lstm(self._prepare_inputs(vectors[None]))
        return functional.normalize(torch.cat([name_outputs, vector_outputs]).max(dim=0).values.float())

    def _prepare_inputs(self, vectors: Tensor) -> Tensor:
        # The entries of unit vectors are too small for an LSTM's default initialization.
        return functional.dropout(vectors * vectors.shape[-1] ** 0.25, self.dropout, self.training)
