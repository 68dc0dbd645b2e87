"""Evaluate ranking and calibration on entities that were not in the training graph.

    factpath run GraIL/fb237_v1 --out DIR
    python benchmarks/inductive.py DIR GraIL/fb237_v1_ind [test|valid]

The inductive graph's training facts are added with `add_facts`, and its held-out facts are ranked among its entities.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import factpath
from factpath.evaluation.full_ranking import compute_full_ranks
from factpath.evaluation.metrics import compute_rank_metrics
from factpath.graph.adjacency import Adjacency, facts_to_edges, to_forward_edges
from factpath.graph.graph import FACT_COLUMNS
from factpath.io.graphs.facts import read_facts
from factpath.model import Model


def evaluate_ranking(model: Model, facts: pd.DataFrame, entities: np.ndarray, known_edges: Adjacency) -> pd.DataFrame:
    """Return the filtered rank metrics of `facts` among `entities`, for the model and the popularity baseline."""
    graph = model.graph
    edges = facts_to_edges(graph.encode_facts(facts))
    queries = pd.concat([facts.assign(tail=None), facts.assign(head=None)], ignore_index=True)
    predictions = model.predict_many(queries, top=len(entities), candidates=entities)
    is_tail_query = predictions["query"] < len(facts)
    answers = graph.entities.get_indexer(predictions["tail"].where(is_tail_query, predictions["head"]))
    scores = np.full((len(edges), len(graph.nodes)), -1.0)
    scores[predictions["query"], answers] = predictions["probability"]
    index_by_query = {(head, relation): index for index, (head, relation, _) in enumerate(edges)}
    is_candidate = np.isin(graph.entities, entities)
    ranks_by_model = compute_full_ranks(
        lambda heads, relations: [
            ("model", scores[[index_by_query[query] for query in zip(heads, relations, strict=True)]]),
            ("popularity", (1 + graph.compute_popularity(relations)) * is_candidate),
        ],
        edges,
        known_edges,
    )
    return pd.DataFrame({name: compute_rank_metrics(ranks.reshape(2, -1).T) for name, ranks in ranks_by_model.items()})


def evaluate_calibration(model: Model, entities: np.ndarray, known_edges: Adjacency) -> pd.DataFrame:
    """Return, for each probability bin, the fraction of predictions that are held-out facts.

    The queries include type-compatible relations without an answer, as the calibration assumes.
    """
    queries = pd.concat(model.relations_for(entity).assign(entity=entity)[:8] for entity in entities)
    entity_columns = {side: queries["entity"].where(queries["side"] == side) for side in ("head", "tail")}
    predictions = model.predict_many(queries.assign(**entity_columns), top=5)
    predictions["is_held_out"] = known_edges.contains_edges(to_forward_edges(model.graph.encode_facts(predictions)))
    bins = pd.cut(predictions["probability"], [0, 0.02, 0.1, 0.3, 0.6, 1])
    return predictions.groupby(bins).agg(
        count=("tail", "size"), mean=("probability", "mean"), held_out=("is_held_out", "mean")
    )


def main() -> None:
    graph_directory = Path(sys.argv[2])
    split_name = sys.argv[3] if len(sys.argv) > 3 else "test"
    splits = {
        name: read_facts(next(graph_directory.glob(f"{name}.*")))[FACT_COLUMNS] for name in ("train", "valid", "test")
    }
    model = factpath.load(sys.argv[1]).add_facts(splits["train"])
    entities = pd.unique(splits["train"][["head", "tail"]].to_numpy().ravel())
    known_edges = model.graph.with_facts(model.graph.encode_facts(pd.concat(splits.values()))).adjacency
    print(f"{len(splits[split_name])} {split_name} facts among {len(entities)} entities")
    print(evaluate_ranking(model, splits[split_name], entities, known_edges).round(3))
    print(f"Held-out facts per added fact: {(len(splits['valid']) + len(splits['test'])) / len(splits['train']):.2f}")
    print(evaluate_calibration(model, entities, known_edges))


if __name__ == "__main__":
    main()
