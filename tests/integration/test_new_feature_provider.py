"""A new trained feature needs a module, a registry entry, a node and parameters. This adds them to a source copy."""

import io
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from graphs import FAST_PARAMS, PROJECT_ROOT, make_planted_facts, write_facts

PROVIDER_IMPORT = "from factpath.completion.features.tail_prior import TailPriorOptions, TailPriorProvider\n"
NODE_FUNCTION = """
def fit_tail_prior(splits: Splits, options: TailPriorOptions) -> TailPriorProvider:
    return TailPriorProvider.from_training_graph(splits.training_graph, options=options)
"""
NODE = """Node(
    func=fit_tail_prior,
    inputs={"splits": "checked_splits", "options": "params:tail_prior"},
    outputs="tail_prior_provider",
    name="train_model",
    namespace="completion.tail_prior",
),"""
SCORING_SCRIPT = """
import sys, pandas, factpath
factpath.load(sys.argv[1]).save(sys.argv[2])
print(factpath.load(sys.argv[2]).score(pandas.read_csv(sys.argv[3])[["head", "relation", "tail"]]).to_csv())
"""
PSEUDOCOUNT = 0.25


def insert_before_last(path, marker, text):
    prefix, separator, suffix = path.read_text().rpartition(marker)
    assert separator
    path.write_text(prefix + text + separator + suffix)


def run_python(project_directory, *arguments):
    environment = os.environ | {"PYTHONPATH": str(project_directory / "src")}
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, cwd=project_directory, env=environment, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def project_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("extended_project")
    package = shutil.copytree(PROJECT_ROOT / "src/factpath", directory / "src/factpath")
    shutil.copytree(PROJECT_ROOT / "conf/base", directory / "conf/base")
    shutil.copy(PROJECT_ROOT / "conf/logging.yml", directory / "conf")

    shutil.copy(PROJECT_ROOT / "tests/support/example_provider.py", package / "completion/features/tail_prior.py")

    registry_path = package / "completion/features/registry.py"
    insert_before_last(registry_path, "from factpath.", PROVIDER_IMPORT)
    insert_before_last(registry_path, ")\n\nOPTION_GROUPS", "    TailPriorProvider,\n")

    nodes_path = package / "pipelines/completion/providers.py"
    insert_before_last(nodes_path, "def create_provider_pipeline", PROVIDER_IMPORT + NODE_FUNCTION)
    insert_before_last(nodes_path, "Node(", NODE)

    with (directory / "conf/base/parameters_completion.yml").open("a") as file:
        file.write("tail_prior:\n  pseudocount: 1.0\n")
    return directory


@pytest.fixture(scope="module")
def run_directory(project_directory):
    facts, _ = make_planted_facts()
    graph_path = write_facts(project_directory / "facts.tsv", facts)
    output_directory = project_directory / "out"
    params = f"{FAST_PARAMS},lessons.rounds=1,tail_prior.pseudocount={PSEUDOCOUNT}"
    run_python(project_directory, "-m", "factpath", "run", graph_path, "--out", output_directory, "--params", params)
    return output_directory


def test_reranker_fits_a_weight_for_the_new_feature(run_directory):
    weights = pd.read_parquet(run_directory / "model/combiner.parquet").set_index("feature")["weight"]
    assert weights["tail_prior"] not in (0, 0.1)
    assert "tail_prior" not in set(pd.read_parquet(run_directory / "model/newcomers_combiner.parquet")["feature"])


def test_artifact_is_trained_with_the_runtime_parameter(run_directory):
    log_counts = safetensors.numpy.load_file(run_directory / "model/tail_prior.safetensors")["log_counts"]
    assert log_counts[-1] == pytest.approx(np.log(PSEUDOCOUNT))


def test_saved_and_reloaded_model_reproduces_the_probabilities(project_directory, run_directory, tmp_path):
    facts_path = run_directory / "missing_facts.csv"
    output = run_python(project_directory, "-c", SCORING_SCRIPT, run_directory, tmp_path / "copy", facts_path)
    expected = pd.read_csv(facts_path)["probability"].tolist()
    assert expected
    assert pd.read_csv(io.StringIO(output))["probability"].tolist() == pytest.approx(expected, rel=1e-3)
    assert (tmp_path / "copy/tail_prior.safetensors").exists()
