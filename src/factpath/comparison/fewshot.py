"""The few-shot family. A model sees a held-out relation only through its examples."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from pydantic import Field, PositiveInt

from factpath.comparison.baselines import create_untrained_model
from factpath.comparison.family import Family, ModelSpec
from factpath.comparison.model_run import ModelRun, Predictions, TrainedModel
from factpath.completion.fewshot_ranker import FewShotRanker
from factpath.completion.fitting.episodes import FewShotRankerOptions, fit_fewshot_ranker
from factpath.core.arrays import FloatArray, IntArray
from factpath.core.errors import FactpathError
from factpath.core.options import Options
from factpath.embeddings.base import EmbeddingModel
from factpath.embeddings.distmult import DistMult
from factpath.embeddings.fitting import EmbeddingOptions, Validator, train_embedding
from factpath.embeddings.transe import TransE
from factpath.evaluation.fewshot_ranking import FewShotScorer, compute_fewshot_ranks
from factpath.fewshot.matchers import DistMultGMatching, GMatching, Matcher, PathGMatching, PathMatcher
from factpath.fewshot.trainer import MatcherOptions, train_matcher
from factpath.graph.entity_types import infer_type_ids
from factpath.graph.episodes import (
    BenchmarkRelations,
    EpisodeOptions,
    Episodes,
    FewShotTask,
    add_training_relations,
    sample_training_tasks,
)

MODEL_REGISTRY: dict[str, type] = {
    "transe": TransE,
    "distmult": DistMult,
    "pkicla": PathMatcher,
    "gmatching_transe": GMatching,
    "gmatching_distmult": DistMultGMatching,
    "gmatching_pkicla": PathGMatching,
    "default": FewShotRanker,
}
_MATCHER_PARAMETERS = {"options": "fewshot.matcher", "background_options": "fewshot.rehearsed"}

# From heads to scores [heads, candidates].
_HeadScorer = Callable[[IntArray], FloatArray]


class FewShotOptions(Options):
    shots: list[PositiveInt] = Field(min_length=1)
    embedding: EmbeddingOptions
    matcher: MatcherOptions
    rehearsed: EpisodeOptions


class _RankerState(NamedTuple):
    ranker: FewShotRanker
    episodes: Episodes  # on a benchmark, their graph includes the facts of the training relations


def train_background_embedding(
    run: ModelRun, *, model_class: type[EmbeddingModel], options: EmbeddingOptions
) -> TrainedModel:
    model, history = train_embedding(
        f"fewshot/{run.model_name}",
        model_class,
        run.inputs.get_episodes().background,
        validator=Validator(None, []),
        options=options,
        context=run.context,
    )
    return TrainedModel(model, history["seconds"].sum(), history, options)


def train_matcher_model(
    run: ModelRun,
    *,
    model_class: type[Matcher],
    options: MatcherOptions,
    background_options: EpisodeOptions,
    pretrained: TrainedModel | None = None,
) -> TrainedModel:
    """Train a matcher on the training episodes. The training time includes that of the `pretrained` embedding."""
    embedding = pretrained or TrainedModel()
    episodes = run.inputs.get_episodes()
    if isinstance(run.inputs.data.predefined_tasks, BenchmarkRelations):
        episodes = _add_background_tasks(episodes, background_options, run.context.seed)
    scorer, history = train_matcher(
        f"fewshot/{run.model_name}",
        model_class,
        episodes,
        embedding.state,
        options=options,
        checkpoint_inputs=[run.inputs.data.cache_key, embedding.options, background_options],
        context=run.context,
    )
    return TrainedModel(scorer, embedding.training_seconds + history["seconds"].sum(), history)


def train_custom_matcher(
    run: ModelRun,
    *,
    model_class: type[Matcher],
    options: MatcherOptions,
    background_options: EpisodeOptions,
    embedding_options: EmbeddingOptions,
) -> TrainedModel:
    """Train a user's matcher, after the embedding that it names. That name is unknown when the nodes are built."""
    pretrained = None
    if name := model_class.pretrained:
        pretrained = train_background_embedding(
            replace(run, model_name=name), model_class=MODEL_REGISTRY[name], options=embedding_options
        )
    return train_matcher_model(
        run, model_class=model_class, options=options, background_options=background_options, pretrained=pretrained
    )


def train_default_ranker(run: ModelRun, *, options: FewShotRankerOptions) -> TrainedModel:
    start_time = time.perf_counter()
    episodes = run.inputs.get_episodes()
    training_tasks = episodes.train
    if isinstance(run.inputs.data.predefined_tasks, BenchmarkRelations):
        # As on a user's graph, the ranker sees every training fact and trains on episodes of any relation.
        background_relations = np.unique(episodes.background.facts[:, 1])
        episodes = add_training_relations(episodes, run.inputs.data.splits.graph)
        rng = np.random.default_rng(run.context.seed)
        training_tasks = episodes.train + sample_training_tasks(episodes.background, background_relations, options, rng)
    ranker = fit_fewshot_ranker(training_tasks, options, run.context.seed)
    return TrainedModel(_RankerState(ranker, episodes), time.perf_counter() - start_time)


def _add_background_tasks(episodes: Episodes, options: EpisodeOptions, seed: int) -> Episodes:
    """Add tasks of background relations to the training tasks, since a network overfits a benchmark's few relations.

    As in NELL-One, a task's candidates are the entities of its tails' types.
    """
    graph = episodes.background
    type_ids = infer_type_ids(graph)
    background_tasks = [
        replace(task, candidates=np.flatnonzero(np.isin(type_ids, type_ids[task.positive_pairs[:, 1]])))
        for task in sample_training_tasks(graph, np.unique(graph.facts[:, 1]), options, np.random.default_rng(seed))
    ]
    return replace(episodes, train=episodes.train + background_tasks)


def _rank_episodes(scorer: FewShotScorer, episodes: Episodes, shots: Sequence[int]) -> Predictions:
    tables = []
    for shot_count in shots:
        for split, tasks in {"valid": episodes.valid, "test": episodes.test}.items():
            for task in tasks:
                if len(task.pairs) <= shot_count:
                    continue
                heads, tails = (task.graph.entities[entity_ids] for entity_ids in task.pairs[shot_count:].T)
                table = pd.DataFrame({"head": heads, "relation": task.label, "tail": tails})
                ranks = compute_fewshot_ranks(scorer, task, shot_count)
                tables.append(table.assign(protocol=f"{shot_count}_shot", part=split, side="tail", rank=ranks))
    if not tables:
        raise FactpathError(f"No held-out relation has more facts than {min(shots)}, the smallest of fewshot.shots.")
    return Predictions(ranks=pd.concat(tables, ignore_index=True))


def _rank_randomly(run: ModelRun, trained: TrainedModel, *, shots: Sequence[int]) -> Predictions:
    def create_scorer(task: FewShotTask, examples: IntArray) -> _HeadScorer:
        def score_heads(heads: IntArray) -> FloatArray:
            return np.random.default_rng([run.context.seed, *heads]).random((len(heads), len(task.candidates)))

        return score_heads

    return _rank_episodes(create_scorer, run.inputs.get_episodes(), shots)


def _rank_by_popularity(run: ModelRun, trained: TrainedModel, *, shots: Sequence[int]) -> Predictions:
    """Rank the examples' tails first, and the other candidates by degree."""

    def create_scorer(task: FewShotTask, examples: IntArray) -> _HeadScorer:
        degrees = task.graph.adjacency.get_degrees(task.candidates)
        scores = (task.candidates == examples[:, 1:]).sum(axis=0) + degrees / (degrees.max() + 1)
        return lambda heads: np.tile(scores, (len(heads), 1))

    return _rank_episodes(create_scorer, run.inputs.get_episodes(), shots)


def _rank_with_embedding(run: ModelRun, trained: TrainedModel, *, shots: Sequence[int]) -> Predictions:
    """Fit the new relation's vector to the examples, with the entity vectors frozen."""
    model: TransE | DistMult = trained.state

    def create_scorer(task: FewShotTask, examples: IntArray) -> _HeadScorer:
        @torch.no_grad()
        def score_heads(heads: IntArray) -> FloatArray:
            queries = model.compute_fewshot_query(*map(model.vectors_of, (heads, *examples.T)))
            return (queries @ model.vectors_of(task.candidates).T).numpy()

        return score_heads

    return _rank_episodes(create_scorer, run.inputs.get_episodes(), shots)


def _rank_with_matcher(run: ModelRun, trained: TrainedModel, *, shots: Sequence[int]) -> Predictions:
    return _rank_episodes(trained.state, run.inputs.get_episodes(), shots)


def _rank_with_default_ranker(run: ModelRun, trained: TrainedModel, *, shots: Sequence[int]) -> Predictions:
    return _rank_episodes(trained.state.ranker, trained.state.episodes, shots)


def _create_spec(model_class: type) -> ModelSpec:
    if model_class is FewShotRanker:
        return ModelSpec(
            train=train_default_ranker,
            predict=_rank_with_default_ranker,
            parameters={"options": "examples"},
            datasets=["episodes"],
        )
    if issubclass(model_class, Matcher):
        return ModelSpec(
            train=train_matcher_model,
            predict=_rank_with_matcher,
            model_class=model_class,
            parameters=_MATCHER_PARAMETERS,
            datasets=["episodes"],
            dependency=model_class.pretrained,
        )
    return ModelSpec(
        train=train_background_embedding,
        predict=_rank_with_embedding,
        model_class=model_class,
        parameters={"options": "fewshot.embedding"},
        datasets=["episodes"],
    )


FAMILY = Family(
    name="fewshot",
    models={name: _create_spec(model_class) for name, model_class in MODEL_REGISTRY.items()},
    baselines={
        "random": ModelSpec(train=create_untrained_model, predict=_rank_randomly),
        "popularity": ModelSpec(train=create_untrained_model, predict=_rank_by_popularity),
    },
    base_class=Matcher,
    custom_spec=ModelSpec(
        train=train_custom_matcher,
        predict=_rank_with_matcher,
        parameters=_MATCHER_PARAMETERS | {"embedding_options": "fewshot.embedding"},
        datasets=["episodes"],
    ),
    evaluation_dataset="episodes",
    evaluation_parameters={"shots": "fewshot.shots"},
    trains_per_task=False,
)
