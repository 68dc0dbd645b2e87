"""Training and evaluation of JointNRE and its text-only baseline, and the outputs of a trained model."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from factpath.core.arrays import IntArray, subsample_rows
from factpath.evaluation.task_ranking import compute_average_precision
from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.graph.splits import TEST, VALID
from factpath.text.extraction.bags import UNKNOWN_ID, BagDataset
from factpath.text.extraction.jointnre import JointNRE, JointOptions, JointTrainer
from factpath.training.loop import TrainingContext, run_training, use_torch_seed

JOINT_MODEL_NAME = "jointnre"
BASELINE_MODEL_NAME = "text_only"
MODEL_NAMES = (JOINT_MODEL_NAME, BASELINE_MODEL_NAME)
MAX_VALIDATION_BAGS = 3000
MAX_CURVE_POINTS = 500


class TrainedExtractor(NamedTuple):
    trainer: JointTrainer
    history: pd.DataFrame


def train_relation_extractor(
    model_name: str, bags: BagDataset, options: JointOptions, context: TrainingContext
) -> TrainedExtractor:
    """Train the model `model_name`, which is one of `MODEL_NAMES`."""
    if model_name == BASELINE_MODEL_NAME:
        options = options.model_copy(update={"graph_steps": 0})
    with use_torch_seed(context.seed):
        trainer = JointTrainer(JointNRE(bags, options), bags, options, context.hardware)
    validation_bags = subsample_rows(bags.get_split_indices(VALID), MAX_VALIDATION_BAGS, np.random.default_rng(0))
    validate = None
    if bags.is_positive[validation_bags, 1:].any():
        validate = partial(_compute_bag_average_precision, trainer, validation_bags)
    cache_inputs = [
        bags.token_ids,
        bags.mention_positions,
        bags.sentence_offsets,
        bags.is_positive,
        bags.facts,
        bags.pairs["split_id"].to_numpy(),
        options,
    ]
    history = run_training(
        f"{model_name}_{context.seed}", trainer, validate, options.schedule, context=context, cache_inputs=cache_inputs
    )
    return TrainedExtractor(trainer, history.assign(model=model_name))


def evaluate_relation_extractor(trainer: JointTrainer) -> dict[str, float]:
    """Return the average precision over each split's pairs and relations.

    The keys under `test.in_graph` cover only the pairs whose head and tail both have facts.
    """
    bags = trainer.bags
    test_bags = bags.get_split_indices(TEST)
    bags_by_prefix = {
        "valid.bags": bags.get_split_indices(VALID),
        "test.bags": test_bags,
        "test.in_graph": test_bags[bags.is_in_graph[test_bags]],
    }
    metrics: dict[str, float] = {}
    for prefix, bag_indices in bags_by_prefix.items():
        if bags.is_positive[bag_indices, 1:].any():
            metrics[f"{prefix}.average_precision"] = _compute_bag_average_precision(trainer, bag_indices)
            metrics[f"{prefix}.count"] = len(bag_indices)
    return metrics


def compute_precision_recall(trainer: JointTrainer) -> pd.DataFrame:
    """Return the `recall` and `precision` on the test bags at up to `MAX_CURVE_POINTS` ranks of true facts."""
    bags = trainer.bags
    test_bags = bags.get_split_indices(TEST)
    is_positive = bags.is_positive[test_bags, 1:].ravel()
    if not is_positive.any():
        return pd.DataFrame(columns=["recall", "precision"], dtype=float)
    scores = trainer.predict_bags(test_bags).probabilities[:, 1:].ravel()
    ranks = 1 + np.flatnonzero(is_positive[np.argsort(-scores, kind="stable")])
    hit_counts = 1 + np.arange(len(ranks))
    fact_count = len(ranks) + bags.unknown_relation_counts[test_bags].sum()
    curve = pd.DataFrame({"recall": hit_counts / fact_count, "precision": hit_counts / ranks})
    rows = np.unique(np.linspace(0, len(curve) - 1, MAX_CURVE_POINTS).round().astype(int))
    return curve.iloc[rows].reset_index(drop=True)


def extract_missing_facts(trainer: JointTrainer, graph: Graph, max_facts: int) -> pd.DataFrame:
    """Return the most probable facts that `graph` lacks, each with its bag's sentence of highest attention."""
    bags = trainer.bags
    probabilities, sentence_indices = trainer.predict_bags(np.arange(len(bags.pairs)))
    class_ids = 1 + probabilities[:, 1:].argmax(axis=1)
    facts = bags.pairs.assign(relation=bags.relations[class_ids])[FACT_COLUMNS]
    encoded_facts = graph.encode_facts(facts)
    entity_ids = encoded_facts[:, ::2]
    names = np.where(entity_ids >= 0, graph.names.to_numpy(object)[entity_ids], facts[["head", "tail"]])
    head_names, tail_names = names.T
    sentences = bags.sentences.iloc[sentence_indices]
    facts = facts.assign(
        probability=probabilities[:, 1:].max(axis=1),
        sentence=sentences["text"].array,
        document=sentences["document"].array,
        head_name=head_names,
        tail_name=tail_names,
    )
    missing_facts = facts[~graph.contains_facts(encoded_facts)]
    return missing_facts.sort_values("probability", ascending=False, kind="stable", ignore_index=True)[:max_facts]


def build_embedding_table(trainer: JointTrainer) -> pd.DataFrame:
    """Return the columns `kind` (relation, word or entity), `id` and `vector`. All vectors are in one space."""
    bags = trainer.bags
    relation_vectors = trainer.model.relation_embeddings.weight[1:]
    token_vectors = trainer.model.token_embeddings.weight[UNKNOWN_ID + 1 :]
    vectors = torch.cat([relation_vectors, token_vectors]).detach().numpy()
    labels_by_type = {"relation": bags.relations[1:], "word": bags.words, "entity": bags.entities}
    tables = [pd.DataFrame({"kind": label_type, "id": labels}) for label_type, labels in labels_by_type.items()]
    return pd.concat(tables, ignore_index=True).assign(vector=list(vectors))


def _compute_bag_average_precision(trainer: JointTrainer, bag_indices: IntArray) -> float:
    bags = trainer.bags
    scores = trainer.predict_bags(bag_indices).probabilities[:, 1:]
    return compute_average_precision(
        bags.is_positive[bag_indices, 1:].ravel(),
        scores.ravel(),
        unscored_count=int(bags.unknown_relation_counts[bag_indices].sum()),
    )
