"""The nodes of the `completion` pipeline, except those that train the feature providers."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from factpath.completion import discovery, error_detection, evaluation
from factpath.completion.calibration import CalibrationOptions
from factpath.completion.explanation.objections import format_objections, suggest_replacement_tails
from factpath.completion.features.extractor import Components, FeatureExtractor
from factpath.completion.features.provider import CandidateOptions, FeatureProvider
from factpath.completion.features.registry import PROVIDER_REGISTRY
from factpath.completion.fewshot_ranker import FewShotRanker
from factpath.completion.fitting import cross_fitting, memory_estimate
from factpath.completion.fitting import rerankers as reranker_fitting
from factpath.completion.fitting.cross_fitting import CrossFittingOptions, RankingDatasets
from factpath.completion.fitting.episodes import FewShotRankerOptions, fit_fewshot_ranker
from factpath.completion.fitting.rerankers import Rerankers
from factpath.completion.mirror_evidence import add_mirror_evidence
from factpath.completion.orientation import Orientation
from factpath.completion.predictor import LinkPredictor
from factpath.completion.reliability import compute_calibration_metrics, compute_reliability_table, simulate_discovery
from factpath.datasets.absent import ABSENT, Absent
from factpath.datasets.sources import Sources
from factpath.duplicates.detection import DuplicateOptions, find_duplicates
from factpath.embeddings.fitting import EmbeddingOptions
from factpath.graph.adjacency import to_forward_edges
from factpath.graph.attributes.listing import AttributeReader
from factpath.graph.episodes import extract_connected_subgraph, sample_training_tasks
from factpath.graph.relation_properties import is_literal_valued
from factpath.graph.schema.laws import Schema
from factpath.graph.schema.violations import rank_violations_first
from factpath.graph.splits import Splits
from factpath.model import Model
from factpath.questions.detectors.default import DetectorOptions
from factpath.questions.learning import adapt_parser
from factpath.questions.parser_factory import ParserFactory
from factpath.questions.ranker import load_default_weights
from factpath.questions.storage import QuestionComponents
from factpath.questions.user_questions import read_training_questions
from factpath.ranking.boosting import RerankerOptions
from factpath.report import metrics as report_metrics
from factpath.report import training_charts
from factpath.training.loop import TrainingContext


def check_memory(
    splits: Splits,
    embedding_options: EmbeddingOptions,
    cross_fitting_options: CrossFittingOptions,
    limit_gib: float | None,
) -> tuple[Splits, dict[str, float]]:
    """Return `splits` unchanged if the run fits in memory. Every other node depends on that output."""
    estimate_gib = memory_estimate.check_memory(
        splits.graph,
        dimensions=embedding_options.dimensions,
        ranking_fact_count=cross_fitting_options.estimate_fact_count(splits),
        limit_gib=limit_gib,
    )
    return splits, {"memory.estimated_gib": round(estimate_gib, 1)}


def orient_relations(splits: Splits) -> Orientation:
    return Orientation.from_graph(splits.training_graph, splits.target_relations)


def build_feature_extractor(
    splits: Splits, orientation: Orientation, options: CandidateOptions, **trained_providers: FeatureProvider | Absent
) -> FeatureExtractor:
    """Assemble the providers in registry order. `trained_providers` are keyed by `FeatureProvider.name`."""
    providers = [
        trained_providers[provider_class.name] if provider_class.is_trained else provider_class(splits.training_graph)
        for provider_class in PROVIDER_REGISTRY
    ]
    present_providers = tuple(provider for provider in providers if provider is not ABSENT)
    return FeatureExtractor(Components(present_providers, options, orientation))


def build_ranking_datasets(
    extractor: FeatureExtractor, splits: Splits, context: TrainingContext, options: CrossFittingOptions
) -> RankingDatasets:
    return cross_fitting.build_ranking_datasets(extractor, splits, options=options, context=context)


def fit_rerankers(datasets: RankingDatasets, options: RerankerOptions, seed: int) -> Rerankers:
    return reranker_fitting.fit_rerankers(datasets, options=options, seed=seed)


def calibrate_rerankers(
    extractor: FeatureExtractor, rerankers: Rerankers, splits: Splits, options: CalibrationOptions
) -> LinkPredictor:
    return reranker_fitting.calibrate_rerankers(extractor, rerankers, splits, options=options)


def fit_triple_classifier(
    predictor: LinkPredictor, splits: Splits, options: RerankerOptions, seed: int
) -> LinkPredictor:
    return reranker_fitting.fit_triple_classifier(predictor, splits, options=options, seed=seed)


def evaluate_calibration(
    predictor: LinkPredictor, splits: Splits, options: CalibrationOptions
) -> tuple[pd.DataFrame, Figure, dict[str, float]]:
    outcomes = simulate_discovery(predictor, splits, options.queries)
    reliability = compute_reliability_table(outcomes)
    return reliability, training_charts.plot_reliability_diagram(reliability), compute_calibration_metrics(outcomes)


def evaluate_predictor(
    predictor: LinkPredictor, splits: Splits, calibration_metrics: dict[str, float], seed: int
) -> tuple[dict[str, float], pd.DataFrame, pd.DataFrame]:
    ranks, ranking_metrics = evaluation.rank_test_facts(predictor, splits, seed)
    metrics = (
        report_metrics.compute_flat_metrics(ranks, splits)
        | ranking_metrics
        | calibration_metrics
        | evaluation.evaluate_triple_classifier(predictor, splits)
    )
    return metrics, report_metrics.compute_relation_metrics(ranks, splits), ranks


def plot_training_histories(**histories: pd.DataFrame | Absent) -> Figure:
    return training_charts.plot_training_histories(
        {name: history for name, history in histories.items() if history is not ABSENT}
    )


def fit_fewshot_model(splits: Splits, options: FewShotRankerOptions, seed: int) -> FewShotRanker:
    graph = extract_connected_subgraph(splits.training_graph)
    relations = np.flatnonzero(~is_literal_valued(graph))
    tasks = sample_training_tasks(graph, relations, options, np.random.default_rng(seed))
    return fit_fewshot_ranker(tasks, options, seed)


def fit_question_parser(files: Sources | Absent, splits: Splits, options: DetectorOptions) -> QuestionComponents:
    """Fine-tune only on questions that the user passed explicitly, so that other runs need no encoder."""
    if files is ABSENT or not files.is_explicit:
        return QuestionComponents(options.encoder)
    questions = read_training_questions(files.paths, files.encoding, splits.graph)
    factory = ParserFactory(splits.graph, AttributeReader(splits.graph, []), encoder_name=options.encoder)
    return QuestionComponents(options.encoder, adapt_parser(factory, questions, load_default_weights()))


def build_final_model(
    predictor: LinkPredictor,
    fewshot_ranker: FewShotRanker,
    question_components: QuestionComponents,
    splits: Splits,
    schema: Schema,
) -> Model:
    """Add the held-out facts to the graph that the feature providers read, and the schema. No weights change."""
    final_predictor = predictor.bind_graph(splits.graph).add_rejected_facts(splits.false_facts["test"])
    final_predictor = replace(final_predictor, schema=schema)
    final_predictor = add_mirror_evidence(final_predictor, splits.target_relations // 2)
    return Model(final_predictor, fewshot_ranker, report_metrics.describe_model(splits, predictor), question_components)


def discover_missing_facts(model: Model, options: discovery.DiscoveryOptions) -> list[pd.DataFrame]:
    predictions = discovery.discover_facts(model.predictor, model.target_relations, options)
    predictions = {  # after an update, an entity may have no fact left
        name: rows.take(np.flatnonzero(model.graph.adjacency.get_degrees(rows.edges[:, ::2]).all(axis=1)))
        for name, rows in predictions.items()
    }
    tables = {name: model.build_prediction_table(rows) for name, rows in predictions.items()}
    law_indices = discovery.find_conflicting_laws(model.predictor, predictions["conflicts"].edges)
    violations = pd.array([model.predictor.schema[index].format_statement() for index in law_indices], "str")
    return [tables["missing_facts"], tables["mirrors"], tables["conflicts"].assign(violation=violations)]


def detect_duplicates(model: Model, options: DuplicateOptions, seed: int) -> pd.DataFrame:
    graph = model.graph
    pairs = find_duplicates(graph, min_probability=options.min_probability, seed=seed)
    # The duplicate is the entity with fewer facts. If an update has left it none, it was merged.
    return pairs[graph.adjacency.get_degrees(graph.entities.get_indexer(pairs["duplicate"])) > 0]


def detect_errors(
    model: Model,
    splits: Splits,
    context: TrainingContext,
    options: error_detection.ErrorDetectionOptions,
    embedding_options: EmbeddingOptions,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the `options.facts` most suspect facts with their names, and the error probability of every fact."""
    suspects = error_detection.detect_errors(
        model.graph,
        model.predictor.extractor.components.rules,
        splits.target_relations,
        options=options,
        embedding_options=embedding_options,
        context=context,
    )
    return list_suspect_facts(model, suspects, options)


def list_suspect_facts(
    model: Model, suspects: error_detection.SuspectFacts, options: error_detection.ErrorDetectionOptions
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the outputs of `detect_errors`, with the violations of the model's laws first."""
    graph = model.graph
    rules = model.predictor.extractor.components.rules
    facts, probabilities, violations = rank_violations_first(
        model.predictor.reasoner.index, model.predictor.schema, *suspects
    )
    top_facts = facts[: options.facts]
    replacements = suggest_replacement_tails(graph, rules, to_forward_edges(top_facts))
    objections_by_row = model.objection_finder.find_objections(top_facts)
    columns = {
        "suspicion": probabilities[: len(top_facts)],
        "instead": graph.names[replacements].where(replacements >= 0, "").array,
        "violation": pd.array((violations + [""] * len(top_facts))[: len(top_facts)], "str"),
        "against": pd.array(list(map(format_objections, objections_by_row)), "str"),
    }
    return model.build_fact_table(top_facts, columns), graph.decode_facts(facts).assign(suspicion=probabilities)
