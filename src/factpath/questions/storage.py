"""Serialization of the question answering components to and from the files of a model directory."""

from collections import defaultdict
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from factpath.questions.vocabulary import Threshold, Vocabulary

_ENCODER_FILE = "questions_encoder.txt"
_WEIGHTS_FILE = "questions_weights.parquet"
_VOCABULARY_FILE = "questions_vocabulary.parquet"
_EXAMPLES_FILE = "questions_examples.parquet"


class Adaptation(NamedTuple):
    """What the parser learned from training questions."""

    vocabulary: Vocabulary
    weights: dict[str, float]


class QuestionComponents(NamedTuple):
    encoder_name: str | None = None  # None chooses by the graph's names and the question's language
    adaptation: Adaptation | None = None
    # The files of a format-1 model's relation detector, by name. Saving the model writes them unchanged.
    detector_artifacts: dict[str, Any] | None = None

    @property
    def detector_examples(self) -> pd.DataFrame | None:
        """The detector's `masked` training questions and their directed `relation` ids."""
        return (self.detector_artifacts or {}).get(_EXAMPLES_FILE)

    def export_artifacts(self) -> dict[str, Any]:
        artifacts: dict[str, Any] = {_ENCODER_FILE: self.encoder_name, **(self.detector_artifacts or {})}
        if self.adaptation:
            artifacts[_WEIGHTS_FILE] = pd.DataFrame(
                list(self.adaptation.weights.items()), columns=["feature", "weight"]
            )
            artifacts[_VOCABULARY_FILE] = _serialize_vocabulary(self.adaptation.vocabulary)
        return {name: artifact for name, artifact in artifacts.items() if artifact is not None}

    @classmethod
    def from_artifacts(cls, artifacts: dict[str, Any]) -> Self:
        adaptation = None
        if _WEIGHTS_FILE in artifacts:
            weights = dict(artifacts[_WEIGHTS_FILE].to_numpy(object))
            adaptation = Adaptation(_deserialize_vocabulary(artifacts[_VOCABULARY_FILE]), weights)
        detector_artifacts = {
            name: artifact
            for name, artifact in artifacts.items()
            if name.startswith("questions") and name not in (_ENCODER_FILE, _WEIGHTS_FILE, _VOCABULARY_FILE)
        }
        return cls(artifacts.get(_ENCODER_FILE), adaptation, detector_artifacts)


def _serialize_vocabulary(vocabulary: Vocabulary) -> pd.DataFrame:
    rows = [
        *((word, label, "", np.nan) for word, labels in vocabulary.properties.items() for label in labels),
        *((word, *threshold) for word, thresholds in vocabulary.thresholds.items() for threshold in thresholds),
        *((word, "", "", np.nan) for word in sorted(vocabulary.ignored_words)),
    ]
    dtypes = {"word": "str", "property": "str", "operator": "str", "value": "float"}
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)


def _deserialize_vocabulary(table: pd.DataFrame) -> Vocabulary:
    properties = defaultdict(list)
    thresholds = defaultdict(list)
    ignored_words = set()
    for word, label, operator, value in table.itertuples(index=False):
        if operator:
            thresholds[word].append(Threshold(label, operator, value))
        elif label:
            properties[word].append(label)
        else:
            ignored_words.add(word)
    return Vocabulary(dict(properties), dict(thresholds), frozenset(ignored_words))
