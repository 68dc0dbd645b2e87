"""Conversion between the default model and the contents of a model directory."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from pydantic import TypeAdapter

from factpath.completion.calibration import Calibration
from factpath.completion.features.directional import DIRECTIONAL_REGISTRY, compute_directional_calibration_inputs
from factpath.completion.features.extractor import Components, FeatureExtractor
from factpath.completion.features.provider import CandidateOptions
from factpath.completion.features.registry import PROVIDER_REGISTRY
from factpath.completion.fewshot_ranker import FewShotRanker
from factpath.completion.orientation import Orientation
from factpath.completion.predictor import CalibratedRanker, LinkPredictor
from factpath.completion.redundancy import PairEvidence, RedundantRelations
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.schema.laws import Schema
from factpath.ranking.reranker import BoostedScorer, Reranker, parse_trees
from factpath.store.graph_artifacts import deserialize_graph, serialize_graph
from factpath.store.model_directory import ModelContents

# The prefixes of each reranker's file names and manifest keys in format 1.
_TRANSDUCTIVE_PREFIX = ""
_INDUCTIVE_PREFIX = "newcomers_"
_CLASSIFIER_PREFIX = "verifier_"
_FEWSHOT_PREFIX = "examples_"
_ORIENTATION_FILE = "orientation.parquet"  # absent from a model that was trained in format 1
_SCHEMA_ADAPTER: TypeAdapter[Schema] = TypeAdapter(Schema)


class StoredModel(NamedTuple):
    predictor: LinkPredictor
    fewshot_ranker: FewShotRanker
    metadata: dict[str, Any]


def serialize_model(predictor: LinkPredictor, fewshot_ranker: FewShotRanker, metadata: dict[str, Any]) -> ModelContents:
    components = predictor.extractor.components
    graph = predictor.extractor.graph
    files = {
        **serialize_graph(graph),
        "twins.parquet": predictor.redundant_relations.table,
        "mirror_evidence.parquet": predictor.redundant_relations.evidence.to_table(),
        "rejected.parquet": pd.DataFrame(predictor.rejected_facts, columns=FACT_COLUMNS),
        "schema.json": _SCHEMA_ADAPTER.dump_json(predictor.schema, exclude_defaults=True).decode(),
        **serialize_reranker(predictor.transductive_ranker.reranker, _TRANSDUCTIVE_PREFIX),
        **serialize_reranker(predictor.inductive_ranker.reranker, _INDUCTIVE_PREFIX),
        **serialize_reranker(fewshot_ranker.reranker, _FEWSHOT_PREFIX),
    }
    if components.orientation:
        files[_ORIENTATION_FILE] = components.orientation.to_table()
    if predictor.triple_classifier:
        files |= serialize_reranker(predictor.triple_classifier, _CLASSIFIER_PREFIX)
    for provider in components.providers:
        files |= provider.export_artifacts()
    manifest = {
        "about": metadata,
        "shortlist": components.candidate_options.model_dump(),
        f"{_TRANSDUCTIVE_PREFIX}calibration": predictor.transductive_ranker.calibration.model_dump(),
        f"{_INDUCTIVE_PREFIX}calibration": predictor.inductive_ranker.calibration.model_dump(),
    }
    return ModelContents(manifest, files)


def deserialize_model(contents: ModelContents) -> StoredModel:
    files = contents.files
    graph = deserialize_graph(files)
    orientation = Orientation.from_table(files[_ORIENTATION_FILE]) if _ORIENTATION_FILE in files else None
    registry = PROVIDER_REGISTRY if orientation else DIRECTIONAL_REGISTRY
    with torch.random.fork_rng(devices=[]):  # constructing a module draws random initial weights
        providers = [provider_class.from_artifacts(graph, files) for provider_class in registry]
    components = Components(
        providers=tuple(provider for provider in providers if provider is not None),
        candidate_options=CandidateOptions(**contents.manifest["shortlist"]),
        orientation=orientation,
    )
    has_classifier = f"{_CLASSIFIER_PREFIX}trees.txt" in files
    predictor = LinkPredictor(
        extractor=FeatureExtractor(components),
        transductive_ranker=_deserialize_calibrated_ranker(contents, _TRANSDUCTIVE_PREFIX),
        inductive_ranker=_deserialize_calibrated_ranker(contents, _INDUCTIVE_PREFIX),
        redundant_relations=RedundantRelations(
            files["twins.parquet"], PairEvidence.from_table(files.get("mirror_evidence.parquet"))
        ),
        rejected_facts=files["rejected.parquet"].to_numpy(np.int64),
        triple_classifier=deserialize_reranker(files, _CLASSIFIER_PREFIX) if has_classifier else None,
        schema=_SCHEMA_ADAPTER.validate_json(files.get("schema.json", "[]")),  # format 1 has none
    )
    fewshot_ranker = FewShotRanker(deserialize_reranker(files, _FEWSHOT_PREFIX))
    return StoredModel(predictor, fewshot_ranker, contents.manifest["about"])


def serialize_reranker(reranker: Reranker, prefix: str) -> dict[str, Any]:
    weights = pd.DataFrame({"feature": [*reranker.feature_names, "bias"], "weight": reranker.scorer.weights})
    trees = reranker.scorer.trees
    return {f"{prefix}combiner.parquet": weights, f"{prefix}trees.txt": trees.model_text if trees else ""}


def deserialize_reranker(files: dict[str, Any], prefix: str) -> Reranker:
    weights = files[f"{prefix}combiner.parquet"]
    feature_names = weights["feature"].tolist()[:-1]
    trees = parse_trees(files[f"{prefix}trees.txt"], feature_names)
    return Reranker(feature_names, BoostedScorer(weights["weight"].to_numpy(copy=True), trees))


def _deserialize_calibrated_ranker(contents: ModelContents, prefix: str) -> CalibratedRanker:
    calibration = Calibration(**contents.manifest[f"{prefix}calibration"])
    reranker = deserialize_reranker(contents.files, prefix)
    if _ORIENTATION_FILE in contents.files:
        return CalibratedRanker(reranker, calibration)
    return CalibratedRanker(reranker, calibration, compute_directional_calibration_inputs)
