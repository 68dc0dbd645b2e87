"""The default model under task ranking, on a benchmark that provides labelled pairs."""

import time

import pandas as pd

from factpath.comparison import baselines
from factpath.comparison.family import Family, ModelSpec
from factpath.comparison.model_run import ModelRun, Predictions, TrainedModel
from factpath.completion.evaluation import DEFAULT_MODEL_NAME
from factpath.completion.features.extractor import FeatureExtractor
from factpath.completion.fitting.task_pairs import extract_pair_features, score_task_pairs
from factpath.core import progress
from factpath.ranking.boosting import RerankerOptions


def fit_task_reranker(
    run: ModelRun, *, extractor: FeatureExtractor, options: RerankerOptions, **histories: pd.DataFrame
) -> TrainedModel:
    """Fit one reranker on all validation pairs. The training time includes that of the components' `histories`."""
    start_time = time.perf_counter()
    tasks = list(run.inputs.tasks)
    feature_tables = [
        extract_pair_features(extractor.components, task, run.inputs.metapaths[task.label])
        for task in progress.track_progress(tasks, len(tasks), "Ranking pairs")
    ]
    scores = score_task_pairs(tasks, feature_tables, options, run.inputs.data.seed)
    component_seconds = pd.concat(histories.values())["seconds"].sum()
    return TrainedModel(Predictions(scores), component_seconds + time.perf_counter() - start_time)


FAMILY = Family(
    name="task_ranking",
    models={
        DEFAULT_MODEL_NAME: ModelSpec(
            train=fit_task_reranker,
            parameters={"options": "combiner"},
            datasets=["tasks", "metapaths", "extractor", "complex_curve", "pkicla_curve", "shortfall_curve"],
        )
    },
    baselines=baselines.TASK_RANKING_BASELINES,
)
