"""Charts of a `completion` run, as Matplotlib figures: the training histories and the reliability diagram."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_PANEL_WIDTH = 3.2  # inches
_PANEL_HEIGHT = 2.4
_HISTORY_LABELS = {"loss": "training loss", "valid": "validation score"}


def plot_training_histories(histories: dict[str, pd.DataFrame]) -> Figure:
    """Plot one column of panels per named history: its `loss` by `epoch`, and its `valid` score if it has one."""
    figure = Figure((_PANEL_WIDTH * len(histories), _PANEL_HEIGHT * len(_HISTORY_LABELS)))
    figure.subplots_adjust(wspace=0.45, hspace=0.35)
    panels = figure.subplots(len(_HISTORY_LABELS), len(histories), squeeze=False)
    for panel_column, (name, history) in zip(panels.T, histories.items(), strict=True):
        panel_column[0].set_title(name)
        for axes, (column, label) in zip(panel_column, _HISTORY_LABELS.items(), strict=True):
            if column not in history:
                axes.set_axis_off()
                continue
            axes.plot(history["epoch"], history[column], marker=".")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
            axes.locator_params(axis="y", nbins=4)
            axes.set(xlabel="epoch", ylabel=label)
    return figure


def plot_reliability_diagram(reliability: pd.DataFrame) -> Figure:
    """Plot the observed precision and its confidence interval against the mean probability of each bin."""
    figure = Figure((4.8, 4.8))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.6", linestyle="--", label="perfect calibration")
    probabilities = reliability["probability"]
    axes.plot(probabilities, reliability["observed"], marker="o", label="test facts")
    axes.vlines(probabilities, reliability["observed_low"], reliability["observed_high"], alpha=0.5)
    axes.set(xlabel="predicted probability", ylabel="observed precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.set_title("Reliability" if len(reliability) else "Reliability: too few test facts")
    axes.legend(loc="lower right", frameon=False)
    return figure
