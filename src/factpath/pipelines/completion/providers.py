"""The nodes that train the feature providers. Each provider `NAME` has the namespace `completion.NAME`.

A node outputs the dataset `NAME_provider`, or `ABSENT` if the run has no input for it, and optionally a training
history whose name ends in `_curve`. It reads `checked_splits`, so that it runs after the memory check.
"""

import pandas as pd
from kedro.pipeline import Node, Pipeline

from factpath.completion.features.attributes import AttributeOptions, AttributeProvider
from factpath.completion.features.complex import ComplExProvider
from factpath.completion.features.descriptions import DescriptionIndex, DescriptionProvider, has_descriptions
from factpath.completion.features.gnn import GNNProvider
from factpath.completion.features.mentions import MentionIndex, MentionProvider
from factpath.completion.features.missing_edges import MissingEdgeProvider
from factpath.completion.features.pkicla import PkiclaProvider
from factpath.completion.features.rules import RuleProvider
from factpath.completion.features.text_embeddings import (
    TextEmbeddingProvider,
    TextEncoderOptions,
    compute_text_embeddings,
)
from factpath.completion.features.topics import TopicProvider
from factpath.completion.missing_edges import MissingEdgeOptions, train_missing_edge_estimator
from factpath.completion.orientation import Orientation
from factpath.core.arrays import FloatArray
from factpath.datasets.absent import ABSENT, Absent
from factpath.embeddings.complex import ComplEx
from factpath.embeddings.fitting import EmbeddingOptions, create_mrr_validator, train_embedding
from factpath.embeddings.text_embedding import train_text_embedding
from factpath.gnn.trainer import GNNOptions, train_gnn
from factpath.graph.splits import Splits
from factpath.paths.trainer import PkiclaOptions, train_pkicla
from factpath.pipelines.skipping import skip_if_absent
from factpath.rules.mining import RuleOptions
from factpath.store.table_directory import TableDirectory
from factpath.training.loop import TrainingContext

TRAINING_INPUTS = {"splits": "checked_splits", "context": "training_context"}


def fit_complex(
    splits: Splits, context: TrainingContext, options: EmbeddingOptions
) -> tuple[ComplExProvider, pd.DataFrame]:
    graph = splits.training_graph
    validator = create_mrr_validator(graph, splits.validation_facts, context.seed)
    model, history = train_embedding(
        "complex_part", ComplEx, graph, validator=validator, options=options, context=context
    )
    return ComplExProvider(graph, model, options), history


def mine_path_rules(splits: Splits, options: RuleOptions, seed: int) -> RuleProvider:
    return RuleProvider.from_mining(splits.training_graph, splits, options=options, seed=seed)


def fit_pkicla(
    splits: Splits, rule_provider: RuleProvider, context: TrainingContext, options: PkiclaOptions
) -> tuple[PkiclaProvider, pd.DataFrame]:
    model, type_names, history = train_pkicla(splits.training_graph, rule_provider.rules, options, context)
    return PkiclaProvider(splits.training_graph, model, type_names), history


def fit_gnn(
    splits: Splits, orientation: Orientation, context: TrainingContext, options: GNNOptions
) -> tuple[GNNProvider | Absent, pd.DataFrame | Absent]:
    if not options.queries:
        return ABSENT, ABSENT
    model, history = train_gnn(splits, orientation.is_reversed, options, context)
    return GNNProvider(splits.training_graph, model), history


def fit_missing_edge_estimator(
    splits: Splits, context: TrainingContext, options: MissingEdgeOptions
) -> tuple[MissingEdgeProvider, pd.DataFrame]:
    estimator, history = train_missing_edge_estimator(splits.training_graph, options, context)
    return MissingEdgeProvider(splits.training_graph, estimator), history


@skip_if_absent()
def index_mentions(corpus: TableDirectory, sentences: TableDirectory, splits: Splits, seed: int) -> MentionProvider:
    graph = splits.training_graph
    return MentionProvider(graph, MentionIndex.from_corpus(corpus, sentences, graph, seed))


@skip_if_absent()
def extract_topic_vectors(mention_provider: MentionProvider) -> TopicProvider:
    return TopicProvider(mention_provider.graph, mention_provider.index.topic_vectors)


def index_descriptions(splits: Splits) -> DescriptionProvider | Absent:
    graph = splits.training_graph
    if not has_descriptions(graph):
        return ABSENT
    return DescriptionProvider(graph, DescriptionIndex.from_graph(splits.graph, len(graph.nodes)))


@skip_if_absent()
def encode_descriptions(
    description_provider: DescriptionProvider, splits: Splits, context: TrainingContext, options: TextEncoderOptions
) -> FloatArray:
    return compute_text_embeddings(
        splits.graph, len(splits.training_graph.nodes), description_provider.index, options=options, context=context
    )


@skip_if_absent(output_count=2)
def fit_text_embedding(
    text_embeddings: FloatArray, splits: Splits, context: TrainingContext, options: TextEncoderOptions
) -> tuple[TextEmbeddingProvider, pd.DataFrame]:
    graph = splits.training_graph
    validator = create_mrr_validator(graph, splits.validation_facts, context.seed)
    model, history = train_text_embedding(
        "described_part", text_embeddings, graph, validator=validator, options=options, context=context
    )
    return TextEmbeddingProvider(graph, model, text_embeddings, options), history


def select_attributes(splits: Splits, options: AttributeOptions) -> AttributeProvider | Absent:
    provider = AttributeProvider.from_training_graph(splits.training_graph) if options.enabled else None
    return provider or ABSENT


def create_provider_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                func=fit_complex,
                inputs={**TRAINING_INPUTS, "options": "params:embedding"},
                outputs=["complex_provider", "complex_curve"],
                name="train_model",
                namespace="completion.complex",
            ),
            Node(
                func=mine_path_rules,
                inputs={"splits": "checked_splits", "options": "params:rules", "seed": "params:seed"},
                outputs="rules_provider",
                name="mine_rules",
                namespace="completion.rules",
            ),
            Node(
                func=fit_pkicla,
                inputs={**TRAINING_INPUTS, "rule_provider": "rules_provider", "options": "params:pkicla"},
                outputs=["pkicla_provider", "pkicla_curve"],
                name="train_model",
                namespace="completion.pkicla",
            ),
            Node(
                func=fit_gnn,
                inputs={**TRAINING_INPUTS, "orientation": "orientation", "options": "params:messenger"},
                outputs=["gnn_provider", "messenger_curve"],
                name="train_model",
                namespace="completion.gnn",
            ),
            Node(
                func=fit_missing_edge_estimator,
                inputs={**TRAINING_INPUTS, "options": "params:shortfall"},
                outputs=["missing_edges_provider", "shortfall_curve"],
                name="train_model",
                namespace="completion.missing_edges",
            ),
            Node(
                func=index_mentions,
                inputs={
                    "corpus": "corpus",
                    "sentences": "sentences",
                    "splits": "checked_splits",
                    "seed": "params:seed",
                },
                outputs="mentions_provider",
                name="index_mentions",
                namespace="completion.mentions",
            ),
            Node(
                func=extract_topic_vectors,
                inputs={"mention_provider": "mentions_provider"},
                outputs="topics_provider",
                name="extract_topic_vectors",
                namespace="completion.topics",
            ),
            Node(
                func=index_descriptions,
                inputs={"splits": "checked_splits"},
                outputs="descriptions_provider",
                name="index_descriptions",
                namespace="completion.descriptions",
            ),
            Node(
                func=encode_descriptions,
                inputs={
                    **TRAINING_INPUTS,
                    "description_provider": "descriptions_provider",
                    "options": "params:described",
                },
                outputs="description_embeddings",
                name="encode_descriptions",
                namespace="completion.text_embedding",
            ),
            Node(
                func=fit_text_embedding,
                inputs={**TRAINING_INPUTS, "text_embeddings": "description_embeddings", "options": "params:described"},
                outputs=["text_embedding_provider", "described_curve"],
                name="train_model",
                namespace="completion.text_embedding",
            ),
            Node(
                func=select_attributes,
                inputs={"splits": "checked_splits", "options": "params:attributes"},
                outputs="attributes_provider",
                name="select_attributes",
                namespace="completion.attributes",
            ),
        ]
    )
