"""Applying users' verdicts to a graph and its splits."""

import hashlib
import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from factpath.core.arrays import pack_pairs
from factpath.core.errors import FactpathError
from factpath.graph.graph import FACT_COLUMNS
from factpath.graph.splits import REJECTED, TEST, TRAIN, VALID, Splits
from factpath.io.graphs.files import GraphFiles, build_graph_files

log = logging.getLogger(__name__)


def merge_verdicts(files: GraphFiles, verdicts: pd.DataFrame) -> GraphFiles:
    """Add accepted facts to the training split, and move rejected facts from the graph to `false_facts`.

    A verdict on a label that is no longer in `files` is ignored, so that it cannot restore a deleted entity.
    """
    applicable = verdicts[(files.graph.encode_facts(verdicts) >= 0).all(axis=1)].sort_values(FACT_COLUMNS)
    if len(applicable) < len(verdicts):
        log.info("%d verdicts are on entities or relations that this graph lacks", len(verdicts) - len(applicable))
    if applicable.empty or files.benchmark is not None:
        return files
    accepted = applicable.loc[applicable["verdict"] == "accepted", FACT_COLUMNS]
    rejected = applicable.loc[applicable["verdict"] == "rejected", FACT_COLUMNS]
    input_facts = files.graph.decode_facts(files.graph.facts).assign(part=files.split_ids)
    rows = pd.concat([input_facts[~match_facts(input_facts, rejected)], accepted.assign(part=TRAIN)])
    if not (rows["part"] == TRAIN).any():
        raise FactpathError("Every training fact has been rejected. Undo some verdicts, or choose another directory.")
    log.info("Verdicts: %d facts accepted, %d rejected", len(accepted), len(rejected))
    verdicts_csv = applicable[[*FACT_COLUMNS, "verdict"]].to_csv(index=False)
    digest = hashlib.sha256((files.digest + verdicts_csv).encode()).hexdigest()
    false_facts = {name: facts[~match_facts(facts, accepted)] for name, facts in files.false_facts.items()}
    corrected = build_graph_files(files.source, rows, files.graph.nodes, digest)
    return replace(
        files,
        graph=replace(corrected.graph, attributes=files.graph.attributes),
        split_ids=corrected.split_ids,
        digest=digest,
        false_facts=false_facts | {REJECTED: pd.concat([false_facts.get(REJECTED), rejected])},
    )


def move_accepted_to_training(splits: Splits, files: GraphFiles, verdicts: pd.DataFrame) -> Splits:
    """Move accepted facts to the training split: the model predicted them, so testing on them inflates the metrics.

    Other facts between the same two entities move too, because inverse and duplicate facts must share a split. Splits
    from the input files do not change.
    """
    accepted = splits.graph.encode_facts(verdicts[verdicts["verdict"] == "accepted"])
    accepted = accepted[(accepted >= 0).all(axis=1)]
    if not (len(accepted) and splits.groups_redundant_facts):
        return splits
    pairs = pack_pairs(*np.sort(splits.graph.facts[:, [0, 2]]).T)
    accepted_pairs = pack_pairs(*np.sort(accepted[:, [0, 2]]).T)
    is_sampled_holdout = np.isin(splits.split_ids, [VALID] if TEST in files.split_ids else [VALID, TEST])
    return replace(
        splits, split_ids=np.where(is_sampled_holdout & np.isin(pairs, accepted_pairs), TRAIN, splits.split_ids)
    )


def match_facts(facts: pd.DataFrame, reference_facts: pd.DataFrame) -> np.ndarray:
    """Return whether each row of `facts` is in `reference_facts`."""
    is_match: np.ndarray = pd.MultiIndex.from_frame(facts[FACT_COLUMNS]).isin(
        pd.MultiIndex.from_frame(reference_facts[FACT_COLUMNS])
    )
    return is_match
