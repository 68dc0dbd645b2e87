"""The charts of the `bilingual` and `joint` pipelines, as Matplotlib figures."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure


def plot_alignment(source_counts: pd.DataFrame, match_probabilities: pd.Series) -> Figure:
    """Plot each source's `shared_entities` and `exclusive_entities`, and a histogram of `match_probabilities`."""
    figure = Figure((10, 4), layout="constrained")
    count_axes, probability_axes = figure.subplots(1, 2)
    sources = source_counts["source"]
    shared_counts = source_counts["shared_entities"]
    count_axes.bar(sources, shared_counts, label="also in another source")
    count_axes.bar(sources, source_counts["exclusive_entities"], bottom=shared_counts, label="only in this source")
    count_axes.set(title="Entities by source", ylabel="Entities")
    probability_axes.hist(match_probabilities, bins=20, range=(0.5, 1))
    probability_axes.set(title="Accepted matches", xlabel="Probability (1 for interlanguage links)", ylabel="Matches")
    figure.legend(loc="outside lower left", ncols=2, frameon=False)
    return figure


def plot_precision_recall(curves_by_model: Mapping[str, pd.DataFrame]) -> Figure:
    """Plot `precision` against `recall`, with one line for each model."""
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    for model_name, curve in curves_by_model.items():
        axes.plot(curve["recall"], curve["precision"], label=model_name)
    axes.set(title="Relation extraction on the test bags", xlabel="Recall", ylabel="Precision")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    axes.legend(frameon=False)
    return figure
