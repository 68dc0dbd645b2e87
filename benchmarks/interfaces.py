"""Time every pipeline and every command, through `kedro run`, the command line, Python and HTTP.

    python benchmarks/interfaces.py WORK [GRAPH] [--only REGEX] [--model DIR]

The `small` input is the sample. The `large` input is GRAPH, with generated text, questions and a dump. Each model
family runs one model, and the completion pipeline on GRAPH uses `effort=quick`. Timings are cached in WORK/timings.csv
and are not measured again. `--only` is matched against names such as `large pipeline pkicla` and `small predict`.
`--model` is a finished run on GRAPH, which is queried instead of the quick run.

The last table lists the largest ratios of a timing to its lower bound. A command's lower bound is the Python call plus
a `baseline` process that imports only the required libraries. A pipeline's Python call is the total time of its nodes.
An HTTP request's lower bound is the Python call plus an empty request.
"""

import argparse
import itertools
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
import pandas as pd
from mlflow import MlflowClient
from service import start_server

import factpath
from factpath.io.graphs.files import read_graph
from factpath.io.graphs.summary import summarize_graph
from factpath.model import Model
from factpath.pipeline_registry import register_pipelines
from factpath.training.encoders import ENGLISH_ENCODER

PROJECT_ROOT = Path(__file__).parents[1]
SAMPLE_DIRECTORY = PROJECT_ROOT / "data/01_raw/sample"
BATCH_SIZE = 1000
INDEX_COLUMNS = ["input", "operation", "interface"]
SINGLE_MODEL_PARAMS = {
    "embeddings": "model=complex",
    "pkicla": "model=pkicla",
    "ablations": "model=pkicla_gru,seeds=1",
    "tuning": "tuning.trials=1",
    "walkers": "model=deeppath",
    "fewshot": "model=default",
    "joint": "model=jointnre",
    "questions": "model=default_detector,seeds=1,joint.schedule.epochs=1",  # it includes the joint pipeline
}
ENCODER_SCRIPT = (
    "from sentence_transformers import SentenceTransformer; "
    f"SentenceTransformer('{ENGLISH_ENCODER}', local_files_only=True).encode('a')"
)
PIPELINE_IMPORTS = "kedro.framework.session, mlflow.store.db.utils, torch"

type Timer = Callable[[], float]  # runs an operation and returns its duration in seconds


class Benchmark(NamedTuple):
    operation: str
    interface: str
    timer: Timer


class QueryCase(NamedTuple):
    payloads: list[dict[str, Any]]
    command_arguments: list[object]  # empty if the operation has no command


def time_calls(function: Callable[[], object], *, repeats: int = 3, warmup: bool = False) -> float:
    """Return the median duration of `repeats` calls, after one untimed call if `warmup` is set."""
    if warmup:
        function()
    durations = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations)


def run_python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, cwd=PROJECT_ROOT)


def create_process_timer(*arguments: object, repeats: int = 3) -> Timer:
    return partial(time_calls, partial(run_python, *arguments), repeats=repeats)


def create_command_timer(*arguments: object, repeats: int = 3) -> Timer:
    return create_process_timer("-m", "factpath", *arguments, repeats=repeats)


@cache
def time_imports(modules: str) -> float:
    return time_calls(partial(run_python, "-c", f"import {modules}"))


def generate_large_input(graph_path: Path, directory: Path) -> Path:
    """Create a directory with the sample's layout, unless it exists. The encyclopedias are copied from the sample."""
    if directory.exists():
        return directory
    shutil.copytree(SAMPLE_DIRECTORY / "encyclopedias", directory / "encyclopedias")
    graph = read_graph(graph_path).graph
    facts = graph.decode_facts(graph.facts)
    facts.to_csv(directory / "facts.csv", index=False)
    sample = facts.sample(min(len(facts), 20_000), random_state=0).reset_index(names="id")
    sample["text"] = sample["head"] + " has as its " + sample["relation"] + " the well-known " + sample["tail"] + "."
    sample[["id", "text"]].astype(str).to_json(directory / "text.jsonl", orient="records", lines=True)
    sample["question"] = "What is the " + sample["relation"] + " of " + sample["head"] + "?"
    sample[["question", "head", "relation"]][:5000].to_csv(directory / "questions.csv", index=False)
    run_python(PROJECT_ROOT / "benchmarks/make_dump.py", 2_000_000, directory / "dump.nt.gz")
    return directory


def read_total_node_seconds(run_directory: Path) -> float:
    client = MlflowClient(f"sqlite:///{run_directory / 'mlflow.db'}")
    experiment = client.get_experiment_by_name("factpath")
    assert experiment is not None
    (run,) = client.search_runs([experiment.experiment_id], "tags.pipeline != ''", max_results=1)
    return sum(value for key, value in run.data.metrics.items() if key.startswith("seconds."))


def create_pipeline_benchmarks(input_directory: Path, work_directory: Path, effort: str) -> Iterator[Benchmark]:
    for name in sorted(register_pipelines().keys() - {"__default__", "all"}):
        operation = f"pipeline {name}"
        params = SINGLE_MODEL_PARAMS.get(name, f"effort={effort}")
        kedro_directory = work_directory / f"{name}-kedro"
        kedro_params = f"graph={input_directory},out={kedro_directory},tracking.folder={kedro_directory},{params}"
        kedro_arguments = ["-m", "kedro", "run", "-p", name, "--params", kedro_params]
        yield Benchmark(operation, "kedro run", create_process_timer(*kedro_arguments, repeats=1))
        run_directory = work_directory / name
        arguments = ["run", input_directory, "--out", run_directory, "--pipeline", name, "--params", params]
        yield Benchmark(operation, "command", create_command_timer(*arguments, repeats=1))
        yield Benchmark(operation, "Python", partial(read_total_node_seconds, run_directory))
        yield Benchmark(operation, "baseline", partial(time_imports, PIPELINE_IMPORTS))


def create_startup_benchmarks(input_directory: Path) -> Iterator[Benchmark]:
    facts_path = next(input_directory.glob("facts.*"))
    yield Benchmark("inspect", "command", create_command_timer("inspect", facts_path))
    yield Benchmark("inspect", "Python", partial(time_calls, lambda: summarize_graph(read_graph(facts_path))))
    yield Benchmark("--help", "command", create_command_timer("--help"))
    yield Benchmark("--help", "baseline", partial(time_imports, "typer, rich.markdown"))
    yield Benchmark("ask", "baseline", create_process_timer("-c", ENCODER_SCRIPT))
    for operation in ("predict", "score", "explain", "add_facts"):
        yield Benchmark(operation, "baseline", partial(time_imports, "torch, pandas"))
    for operation in ("inspect", "search", "export"):
        yield Benchmark(operation, "baseline", partial(time_imports, "pandas"))


def create_query_cases(model: Model, facts: pd.DataFrame, new_facts_path: Path) -> dict[str, QueryCase]:
    """Return the inputs of each operation. The first word of an operation is its method, endpoint and command."""
    records = facts.to_dict("records")
    queries = [record | {"tail": None} for record in records]
    new_records = pd.read_csv(new_facts_path, dtype=str, keep_default_na=False).to_dict("records")
    head, relation, tail = facts.iloc[0]
    head_name = model.graph.names[model.graph.entities.get_loc(head)]
    question = f"What is the {relation} of {head_name}?"[:300]
    examples = facts.loc[facts["relation"] == relation, ["head", "tail"]][:3].to_numpy().tolist()
    return {
        "predict": QueryCase(queries[:100], [f"--head={head}", f"--relation={relation}"]),
        "predict from examples": QueryCase([{"head": head, "examples": examples}], []),
        "predict_many": QueryCase([{"queries": queries}], []),
        "score": QueryCase([{"facts": new_records}], [new_facts_path]),
        "explain": QueryCase(records[:100], [head, relation, tail]),
        "ask": QueryCase([{"question": question}], [question]),
        "search": QueryCase([{"words": head_name}], [head_name]),
    }


def time_method(model: Model, method: str, payloads: list[dict[str, Any]]) -> float:
    payload_cycle = itertools.cycle(payloads)
    return time_calls(lambda: getattr(model, method)(**next(payload_cycle)), repeats=max(len(payloads), 3), warmup=True)


def time_post(client: httpx.Client, path: str, payloads: list[dict[str, Any]]) -> float:
    payload_cycle = itertools.cycle(payloads)
    return time_calls(
        lambda: client.post(path, json=next(payload_cycle)).raise_for_status(),
        repeats=max(len(payloads), 3),
        warmup=True,
    )


def time_get(client: httpx.Client, path: str, *, repeats: int = 3) -> float:
    return time_calls(lambda: client.get(path).raise_for_status(), repeats=repeats, warmup=True)


def create_query_benchmarks(run_directory: Path, work_directory: Path, client: httpx.Client) -> Iterator[Benchmark]:
    model = factpath.load(run_directory)
    facts = model.graph.decode_facts(np.random.default_rng(0).permutation(model.graph.facts)[:BATCH_SIZE])
    new_facts = facts.assign(tail=np.roll(facts["tail"], 1))
    new_facts_path = work_directory / "new.csv"
    new_facts.to_csv(new_facts_path, index=False)
    for operation, case in create_query_cases(model, facts, new_facts_path).items():
        method = operation.split()[0]
        if method == "search" and not (run_directory / "passages").exists():
            continue
        yield Benchmark(operation, "Python", partial(time_method, model, method, case.payloads))
        yield Benchmark(operation, "HTTP", partial(time_post, client, f"/{method}", case.payloads))
        if case.command_arguments:
            yield Benchmark(operation, "command", create_command_timer(method, run_directory, *case.command_arguments))
    yield Benchmark("health", "HTTP", partial(time_get, client, "/health", repeats=100))
    yield Benchmark("load", "Python", partial(time_calls, lambda: factpath.load(run_directory)))
    yield Benchmark("add_facts", "Python", partial(time_calls, lambda: model.add_facts(new_facts)))
    add_facts_timer = create_command_timer(
        "add-facts", run_directory, new_facts_path, "--out", work_directory / "added"
    )
    yield Benchmark("add_facts", "command", add_facts_timer)
    export_timer = create_command_timer("export", run_directory, "--out", work_directory / "exported.parquet")
    yield Benchmark("export", "command", export_timer)
    yield Benchmark("export", "HTTP", partial(time_get, client, "/export"))


def create_benchmarks(
    input_directory: Path, work_directory: Path, *, effort: str, model_directory: Path | None
) -> Iterator[Benchmark]:
    """Yield the benchmarks of one input. Each must run before the next is requested, because queries need a run."""
    work_directory.mkdir(parents=True, exist_ok=True)
    yield from create_pipeline_benchmarks(input_directory, work_directory, effort)
    yield from create_startup_benchmarks(input_directory)
    run_directory = (model_directory or work_directory / "completion").absolute()
    if run_directory.exists():
        with (
            start_server(run_directory) as server,
            httpx.Client(base_url=server.url, timeout=300, trust_env=False) as client,
        ):
            yield from create_query_benchmarks(run_directory, work_directory, client)


def compute_overheads(timings: pd.DataFrame) -> pd.DataFrame:
    """Return the 15 largest ratios to the lower bound. `timings` has one column per interface."""
    timings = timings.reindex(columns=["Python", "HTTP", "command", "kedro run", "baseline"])
    lower_bounds = {
        "HTTP": timings["Python"] + timings["HTTP"].min(),
        "command": timings[["Python", "baseline"]].sum(axis=1, min_count=1),
    }
    overheads = pd.concat(
        {
            interface: pd.DataFrame({"seconds": timings[interface], "lower_bound": lower_bound})
            for interface, lower_bound in lower_bounds.items()
        }
    )
    return overheads.assign(ratio=overheads["seconds"] / overheads["lower_bound"]).dropna().nlargest(15, "ratio")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("graph", type=Path, nargs="?")
    parser.add_argument("--only", default="")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    work_directory = options.work_directory.absolute()
    benchmarks_by_input = {
        "small": create_benchmarks(SAMPLE_DIRECTORY, work_directory / "small", effort="standard", model_directory=None)
    }
    if options.graph:
        input_directory = generate_large_input(options.graph, work_directory / "input")
        benchmarks_by_input["large"] = create_benchmarks(
            input_directory, work_directory / "large", effort="quick", model_directory=options.model
        )
    cache_path = work_directory / "timings.csv"
    timings = pd.read_csv(cache_path).set_index(INDEX_COLUMNS)["seconds"].to_dict() if cache_path.exists() else {}
    for input_name, benchmarks in benchmarks_by_input.items():
        for operation, interface, timer in benchmarks:
            key = (input_name, operation, interface)
            if key not in timings and re.search(options.only, f"{input_name} {operation}"):
                timings[key] = timer()
                pd.Series(timings, name="seconds").rename_axis(INDEX_COLUMNS).to_csv(cache_path)
    timing_table = pd.Series(timings).rename_axis(INDEX_COLUMNS).unstack("interface")
    print(f"Seconds. A batch has {BATCH_SIZE} rows.")
    for table in (timing_table, compute_overheads(timing_table)):
        print(table.to_string(float_format="{:.3g}".format, na_rep=""), end="\n\n")


if __name__ == "__main__":
    main()
