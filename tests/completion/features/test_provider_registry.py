from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from graphs import PROJECT_ROOT

import factpath
from factpath.completion.features.extractor import FeatureExtractor
from factpath.completion.features.gnn import GNNProvider
from factpath.completion.features.registry import PROVIDER_REGISTRY
from factpath.completion.orientation import Orientation
from factpath.core.arrays import pack_pairs
from factpath.evaluation.full_ranking import deduplicate_queries
from factpath.graph.adjacency import invert_edges
from factpath.store.model_directory import read_model

MODEL_DIRECTORY = PROJECT_ROOT / "tests/stored/format-1-full/run/model"


@pytest.fixture(scope="module")
def predictor():
    """A stored model that has every format 1 provider."""
    return factpath.load(MODEL_DIRECTORY).predictor


def extract_features(predictor, *, structural_only=False):
    return predictor.extractor.extract_features(np.arange(5), np.zeros(5, np.int64), structural_only=structural_only)


def test_provider_names_are_unique():
    assert len({provider.name for provider in PROVIDER_REGISTRY}) == len(PROVIDER_REGISTRY)


@pytest.mark.parametrize("structural_only", [False, True])
def test_columns_include_the_stored_feature_names(predictor, structural_only):
    ranker = predictor.inductive_ranker if structural_only else predictor.transductive_ranker
    columns = extract_features(predictor, structural_only=structural_only).columns
    assert set(ranker.reranker.feature_names) <= set(columns)


def test_features_are_finite_and_belong_to_one_provider_that_holds_their_weights(edge_case_run):
    predictor = factpath.load(edge_case_run).predictor
    candidates = extract_features(predictor)
    feature_names = []
    for provider in predictor.extractor.components.providers:
        features = provider.compute_features(candidates)
        assert all(np.isfinite(values).all() for values in features.values())
        assert {*provider.initial_weights, *provider.inductive_initial_weights} <= set(features)
        feature_names += features
    assert len(set(feature_names)) == len(feature_names)


@pytest.mark.parametrize("structural_only", [False, True])
def test_every_provider_gives_a_fact_the_same_features_from_both_ends(predictor, structural_only):
    """Run today's providers on the weights of the stored model, which has text and descriptions."""
    graph = predictor.extractor.graph
    artifacts = read_model(MODEL_DIRECTORY).files
    providers = [
        provider for provider_class in PROVIDER_REGISTRY
        if provider_class is not GNNProvider and (provider := provider_class.from_artifacts(graph, artifacts))
    ]  # fmt: skip
    orientation = Orientation.from_graph(graph, np.arange(graph.directed_relation_count))
    extractor = FeatureExtractor(replace(predictor.extractor.components, providers=providers, orientation=orientation))
    predictor = replace(predictor, extractor=extractor)
    edges = extract_features(predictor, structural_only=structural_only).edges
    tables = []
    for side_edges in (edges, invert_edges(edges)):
        heads, relations, query_indices = deduplicate_queries(side_edges[:, 0], side_edges[:, 1])
        keys, rows = np.unique(pack_pairs(query_indices, side_edges[:, 2]), return_inverse=True)
        candidates = extractor.extract_features(
            heads, relations, required_candidates=keys, structural_only=structural_only, retrieve=False
        )
        tables.append(candidates.features.iloc[rows].reset_index(drop=True))
    assert tables[0]["rule_1"].any()
    pd.testing.assert_frame_equal(*tables, atol=1e-4)
