"""Time the text pipelines against baseline tools: python benchmarks/text_speed.py BENCHMARK ARGUMENT

    subset DUMP.gz        extracting a Freebase subset, against zcat | grep; make_dump.py generates a dump
    align SPACY_PIPELINE  linking and labeling NYT24's sentences, against nlp.pipe
    index BACKEND         indexing 200,000 generated passages, against the search engine's own client

Each variant runs three times, interleaved with the others, and its median is reported.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from real_data import DEFAULT_PARAMETERS, get_data_path

from factpath.store.table_directory import Batch, TableDirectory, TableStream

REPEATS = 3
SUBSET_SCRIPT = """
import sys
from pathlib import Path

from factpath.io.dumps.subsets import SubsetOptions, extract_subset
from factpath.store.table_directory import TableDirectory, TableStream

output_directory = Path(sys.argv[2])
options = SubsetOptions.model_validate_json(sys.argv[3])
batches = extract_subset([Path(sys.argv[1])], options, output_directory)
TableDirectory(output_directory / "freebase").write_tables(TableStream("benchmark", batches))
"""


def compare_variants(variants: dict[str, Callable[[Path], object]]) -> None:
    """Print each variant's median time and return value. The first variant is the baseline.

    Each call receives an empty output directory.
    """
    durations: dict[str, list[float]] = {name: [] for name in variants}
    results = {}
    for _ in range(REPEATS):
        for name, run_variant in variants.items():
            with tempfile.TemporaryDirectory() as output_directory:
                start_time = time.perf_counter()
                results[name] = run_variant(Path(output_directory))
                durations[name].append(time.perf_counter() - start_time)
    baseline_seconds = statistics.median(next(iter(durations.values())))
    for name, samples in durations.items():
        seconds = statistics.median(samples)
        print(
            f"{name}: {seconds:.1f} s, {seconds / baseline_seconds:.2f} times the baseline's time, "
            f"{baseline_seconds / seconds:.0%} of its speed. {results[name] or ''}"
        )


def run_process(*command: object) -> str:
    """Run `command`, and return its peak memory as text."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Command failed: {command}")
    return f"Peak memory {usage.ru_maxrss / 1024:.0f} MiB"


def write_tables(directory: Path, batches: Iterable[Batch]) -> TableDirectory:
    TableDirectory(directory).write_tables(TableStream(str(time.time()), batches))
    return TableDirectory(directory)


def time_subset_extraction(dump_path: str) -> None:
    options_json = json.dumps(DEFAULT_PARAMETERS["freebase"] | {"domains": ["film"]})

    def run_grep(output_directory: Path) -> str:
        return run_process("sh", "-c", f"zcat {shlex.quote(dump_path)} | grep -F /ns/film. > {output_directory}/film")

    def run_library(output_directory: Path) -> str:
        return run_process(sys.executable, "-c", SUBSET_SCRIPT, dump_path, output_directory, options_json)

    def run_pipeline(output_directory: Path) -> str:
        arguments = ["--pipeline", "freebase", "--params", "freebase.domains=film", "--out", output_directory]
        return run_process(sys.executable, "-m", "factpath", "run", dump_path, *arguments)

    compare_variants(
        {
            "zcat | grep": run_grep,
            "extract_subset, in a subprocess": run_library,
            "factpath run, with Kedro and a new MLflow store": run_pipeline,
        }
    )


def time_alignment(spacy_pipeline: str) -> None:
    from mentions import load_freebase_graph

    from factpath.text.extraction.distant_supervision import label_pairs
    from factpath.text.mentions import link_corpus
    from factpath.text.readers.corpus import read_corpus_tables
    from factpath.text.readers.documents import Document
    from factpath.text.readers.formats import read_documents
    from factpath.text.recognition import MentionOptions, load_spacy_pipeline

    graph = load_freebase_graph()
    paths = [get_data_path("text/nyt24")]
    nlp = load_spacy_pipeline(spacy_pipeline)
    texts = [record.text for record in read_documents(paths) if isinstance(record, Document)]
    options = MentionOptions(en=spacy_pipeline, zh=None, matcher=True)

    def run_spacy(_: Path) -> int:
        return sum(1 for _ in nlp.pipe(texts, batch_size=64))

    def run_alignment(output_directory: Path) -> object:
        corpus = write_tables(output_directory / "corpus", read_corpus_tables(paths, "utf-8"))
        sentences = write_tables(output_directory / "linked", link_corpus(corpus, graph, options))
        return write_tables(output_directory / "pairs", label_pairs(sentences, graph)).summary["rows"]

    compare_variants(
        {
            "nlp.pipe with only the components that alignment uses": run_spacy,
            "reading, linking to FB15k-237 and labeling": run_alignment,
        }
    )


def generate_passages() -> list[dict[str, str]]:
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("etaoinshrdlu"), length)) for length in rng.integers(2, 10, 50_000)])
    word_ids = (len(words) ** rng.random((200_000, 83))).astype(int) - 1  # Zipf's law
    return [
        {"id": str(index), "title": " ".join(tokens[:3]), "text": " ".join(tokens[3:])}
        for index, tokens in enumerate(words[word_ids].tolist())
    ]


def index_with_tantivy(passages: list[dict[str, str]], output_directory: Path) -> None:
    import tantivy

    from factpath.search.tantivy_backend import WRITER_HEAP_BYTES

    schema = tantivy.SchemaBuilder().add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
    for field in ("title", "text"):
        schema.add_text_field(field, stored=True, tokenizer_name="en_stem", index_option="freq")
    writer = tantivy.Index(schema.build(), str(output_directory)).writer(WRITER_HEAP_BYTES)
    for passage in passages:
        document = tantivy.Document()
        for field, value in passage.items():
            document.add_text(field, value)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


def index_with_server(passages: list[dict[str, str]], backend: str) -> None:
    from factpath.search.server_backend import INDEX_DEFINITION, ServerBackend, ServerCredentials

    credentials = ServerCredentials.from_config_or_environment()
    if credentials is None:
        sys.exit(f"Set FACTPATH_SEARCH_URL to the address of the {backend} server.")
    server = ServerBackend(backend, credentials, "unused")
    index_name = "factpath-baseline"
    text_mapping = {"type": "text", "analyzer": "english", "index_options": "freqs"}
    mappings = {"properties": {"id": {"type": "keyword"}, "title": text_mapping, "text": text_mapping}}
    server.client.indices.create(
        index=index_name, body={"settings": INDEX_DEFINITION["settings"], "mappings": mappings}
    )
    actions = ({"_index": index_name, "_source": passage} for passage in passages)
    server.helpers.bulk(server.client, actions, chunk_size=2000)
    server.client.indices.refresh(index=index_name)
    server.client.indices.delete(index=index_name)


def time_indexing(backend: str) -> None:
    from factpath.search.index import IndexOptions, build_index
    from factpath.search.server_backend import ServerCredentials
    from factpath.text.readers.corpus import read_corpus_tables

    passages = generate_passages()
    options = IndexOptions.model_validate({"backend": backend, "index": "factpath-benchmark", "encoder": None})
    with tempfile.TemporaryDirectory() as temporary_directory:
        text_path = Path(temporary_directory, "text.jsonl")
        text_path.write_text("".join(json.dumps(passage) + "\n" for passage in passages))
        corpus = write_tables(Path(temporary_directory, "corpus"), read_corpus_tables([text_path], "utf-8"))

        def run_baseline(output_directory: Path) -> None:
            if backend == "tantivy":
                index_with_tantivy(passages, output_directory)
            else:
                index_with_server(passages, backend)

        def run_indexing(output_directory: Path) -> None:
            build_index(output_directory / "passages", corpus, options, ServerCredentials.from_config_or_environment())

        def run_conversion(output_directory: Path) -> object:
            return write_tables(output_directory / "corpus", read_corpus_tables([text_path], "utf-8")).summary["rows"]

        compare_variants(
            {
                "the engine's client, from memory": run_baseline,
                "build_index, from Parquet": run_indexing,
                "conversion from JSON Lines to Parquet": run_conversion,
            }
        )


if __name__ == "__main__":
    benchmarks = {"subset": time_subset_extraction, "align": time_alignment, "index": time_indexing}
    benchmarks[sys.argv[1]](sys.argv[2])
