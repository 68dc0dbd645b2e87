"""Relations that have a ranking but no probability, because the run held out none of their facts."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from factpath.completion.predictor import Predictions
from factpath.core.arrays import BoolArray, FloatArray
from factpath.graph.graph import Graph

UNCALIBRATED_STATUS = "uncalibrated"


class UncalibratedWarning(UserWarning):
    """Some answers are ranked, but their `probability` is NaN."""


@dataclass(frozen=True, eq=False)
class UncalibratedRelations:
    mask: BoolArray  # [relations]

    @classmethod
    def from_metadata(cls, graph: Graph, metadata: dict[str, Any]) -> Self:
        """`metadata["relations"]` are the calibrated ones: those of `--relation`, or all but the literal-valued."""
        return cls(~graph.relations.isin(metadata["relations"]))

    def compute_probabilities(self, predictions: Predictions) -> FloatArray:
        """Return NaN for an uncalibrated relation. An exact 0 or 1 needs no calibration, and is kept."""
        is_uncalibrated = self.mask[predictions.edges[:, 1] // 2] & np.isfinite(predictions.log_odds)
        return np.where(is_uncalibrated, np.nan, predictions.probabilities)


def warn_if_uncalibrated(answers: pd.DataFrame) -> None:
    """Warn the caller of the `Model` method that returns `answers`, if any of them has no probability."""
    for message in describe_uncalibrated(answers):
        warnings.warn(message, UncalibratedWarning, stacklevel=3)


def describe_uncalibrated(answers: pd.DataFrame) -> list[str]:
    """Return one line that names the relations of the `answers` whose probability is NaN, or no line."""
    is_uncalibrated = np.isnan(answers["probability"].to_numpy())
    if not is_uncalibrated.any():
        return []
    labels = answers["relation"][is_uncalibrated].unique().tolist()
    listed_labels = ", ".join(map(repr, labels[:3])) + (f" and {len(labels) - 3} more" if len(labels) > 3 else "")
    return [
        (
            f"The answers for {listed_labels} are ranked, but have no probability: the run calibrated only other "
            "relations. To calibrate a relation, run again and name it with --relation."
        )
    ]
