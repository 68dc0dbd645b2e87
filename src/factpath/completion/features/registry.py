"""The feature providers of the default model. Extraction, storage, cross-fitting and ablation all follow this list."""

from factpath.completion.features.attributes import AttributeProvider
from factpath.completion.features.complex import ComplExProvider
from factpath.completion.features.counts import CountProvider
from factpath.completion.features.descriptions import DescriptionProvider
from factpath.completion.features.gnn import GNNProvider
from factpath.completion.features.mentions import MentionProvider
from factpath.completion.features.missing_edges import MissingEdgeProvider
from factpath.completion.features.pkicla import PkiclaProvider
from factpath.completion.features.provider import FeatureProvider
from factpath.completion.features.random_walks import RandomWalkProvider
from factpath.completion.features.rules import ConstantRuleProvider, RuleProvider
from factpath.completion.features.text_embeddings import TextEmbeddingProvider
from factpath.completion.features.topics import TopicProvider
from factpath.core.options import Options
from factpath.ranking.reranker import FeatureWeights

# In the order of the feature columns. A provider may read the features of those before it. Append new providers:
# the trees sample columns by index, so a different order changes the results.
PROVIDER_REGISTRY: tuple[type[FeatureProvider], ...] = (
    MissingEdgeProvider,
    CountProvider,
    RuleProvider,
    ConstantRuleProvider,
    RandomWalkProvider,
    PkiclaProvider,
    GNNProvider,
    MentionProvider,
    DescriptionProvider,
    TopicProvider,
    ComplExProvider,
    TextEmbeddingProvider,
    AttributeProvider,
)

OPTION_GROUPS: dict[str, type[Options]] = {
    key: options_class for provider in PROVIDER_REGISTRY for key, options_class in provider.option_groups.items()
}
INITIAL_WEIGHTS: FeatureWeights = {
    name: weight for provider in PROVIDER_REGISTRY for name, weight in provider.initial_weights.items()
}
INDUCTIVE_INITIAL_WEIGHTS: FeatureWeights = {
    name: weight for provider in PROVIDER_REGISTRY for name, weight in provider.inductive_initial_weights.items()
}
