"""Time one ComplEx epoch and one evaluation in Factpath and in PyKEEN, with the same model size.

    python benchmarks/against_pykeen.py DIRECTORY

DIRECTORY contains a graph's train, valid and test files. Both libraries use 256 complex dimensions, reciprocal
relations, a softmax over all entities and Adagrad. PyKEEN uses the fastest of several batch sizes, and does not
compute the N3 penalty and the relation loss, which Factpath does. Both then evaluate the same weights.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

# Copied before importing Factpath, so that PyKEEN runs without the variables that Factpath sets.
ORIGINAL_ENVIRONMENT = dict(os.environ)
DIMENSIONS = 256


def time_factpath(graph_directory: Path, arrays_path: Path) -> dict[str, float]:
    """Return the timings and the MRR, and save the splits and the weights to `arrays_path` for PyKEEN."""
    import factpath  # noqa: F401, I001 - before torch, as in a run
    import torch
    import yaml

    from factpath.app.session import CONF_DIRECTORY
    from factpath.embeddings.complex import ComplEx
    from factpath.embeddings.fitting import EmbeddingOptions, create_mrr_validator, train_embedding
    from factpath.evaluation.full_ranking import compute_full_ranks
    from factpath.evaluation.metrics import compute_mrr
    from factpath.graph.adjacency import facts_to_edges
    from factpath.graph.splits import TEST, VALID, SplitOptions
    from factpath.io.graphs.files import read_graph, split_graph
    from factpath.training.hardware import Hardware, cpu_has_bfloat16
    from factpath.training.loop import TrainingContext

    splits = split_graph(read_graph(graph_directory), [], SplitOptions(share=0.1, most=20_000), seed=0)
    graph = splits.training_graph
    validation_facts = splits.filter_seen_facts(splits.get_facts(VALID))
    test_facts = splits.filter_seen_facts(splits.get_facts(TEST))
    parameters = yaml.safe_load((CONF_DIRECTORY / "base/parameters_completion.yml").read_text())["embedding"]
    parameters |= {"dimensions": DIMENSIONS, "sample_above": len(graph.nodes)}
    parameters["schedule"]["epochs"] = 2  # the first epoch may include compilation
    results = {}
    for dtype_name in ["float32", "bfloat16"] if cpu_has_bfloat16() else ["float32"]:
        model, history = train_embedding(
            "complex",
            ComplEx,
            graph,
            validator=create_mrr_validator(graph, validation_facts, seed=0),
            options=EmbeddingOptions(**parameters),
            context=TrainingContext(0, Hardware(torch.device("cpu"), getattr(torch, dtype_name))),
        )
        results[f"epoch, {dtype_name}"] = history["seconds"].iloc[-1]

    start_time = time.perf_counter()
    known_edges = graph.with_facts(np.concatenate([graph.facts, validation_facts, test_facts])).adjacency
    ranks = compute_full_ranks(
        lambda heads, relations: [("complex", model.score_all(heads, relations))],
        facts_to_edges(test_facts),
        known_edges,
    )
    results |= {"mrr": compute_mrr(ranks["complex"]), "evaluation": time.perf_counter() - start_time}
    weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    np.savez(arrays_path, train=graph.facts, valid=validation_facts, test=test_facts, **weights)
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads")
    print(f"bfloat16 instructions: {'yes' if cpu_has_bfloat16() else 'no'}")
    return results


def time_pykeen(arrays_path: Path) -> dict[str, float]:
    command = [sys.executable, str(Path(__file__).with_name("pykeen_side.py")), str(arrays_path)]
    environment = ORIGINAL_ENVIRONMENT | {"PYSTOW_HOME": str(arrays_path.parent)}
    return json.loads(subprocess.check_output(command, env=environment))


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        arrays_path = Path(temporary_directory, "arrays.npz")
        factpath_results = time_factpath(Path(sys.argv[1]), arrays_path)
        pykeen_results = time_pykeen(arrays_path)
    print(
        f"PyKEEN's batch sizes: {pykeen_results['training_batch_size']} for training, "
        f"{pykeen_results['evaluation_batch_size']} for evaluation"
    )
    print(f"MRR of the same weights: Factpath {factpath_results.pop('mrr'):.5f}, PyKEEN {pykeen_results['mrr']:.5f}")
    print(f"PyKEEN's predict_target: {1000 * pykeen_results['query']:.1f} ms")
    for task, seconds in factpath_results.items():
        pykeen_seconds = pykeen_results[task.split(",")[0]]
        speedup = pykeen_seconds / seconds
        print(f"{task:16} Factpath {seconds:6.1f} s   PyKEEN {pykeen_seconds:6.1f} s   speedup {speedup:4.1f}")


if __name__ == "__main__":
    main()
