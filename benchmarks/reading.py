"""Time reading and indexing a TSV of facts, in Factpath and in PyKEEN.

    python benchmarks/reading.py FILE
    python benchmarks/reading.py FILE --formats [EXTENSION ...]

`make_graph.py` generates such a file. Each library runs in a separate process, and its imports are not timed. Factpath
also builds its adjacency index, which PyKEEN does not need. PyKEEN reads the header row as one more fact.

With `--formats`, the facts are written in each other format, and only Factpath reads them, in one process each.
"""

import json
import logging
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path


def create_factpath_reader() -> Callable[[Path], int]:
    from factpath.io.graphs.files import read_graph

    return lambda path: len(read_graph(path).graph.adjacency.tails) // 2


def create_pykeen_reader() -> Callable[[Path], int]:
    from pykeen.triples import TriplesFactory

    logging.disable(logging.WARNING)
    return lambda path: TriplesFactory.from_path(path).num_triples


READER_FACTORIES = {"factpath": create_factpath_reader, "pykeen": create_pykeen_reader}


def measure_reading(library: str, path: Path) -> dict[str, float]:
    read_facts = READER_FACTORIES[library]()
    start_time = time.perf_counter()
    start_cpu_time = time.process_time()
    fact_count = read_facts(path)
    return {
        "facts": fact_count,
        "seconds": round(time.perf_counter() - start_time, 2),
        "cpu_seconds": round(time.process_time() - start_cpu_time, 2),
        "peak_gigabytes": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2),
    }


# The start, each fact, the separator between facts, and the end. The generated labels need no escaping.
TEMPLATES = {
    "tsv": ("", "{h}\t{r}\t{t}", "\n", ""),
    "last.tsv": ("", "{h}\t{t}\t{r}", "\n", ""),
    "sif": ("", "{h}\t{r}\t{t}", "\n", ""),
    "tuples.txt": ("", "({h}, {r}, {t})", "\n", ""),
    "edgelist": ("", "{h} {t} {{'relation': '{r}'}}", "\n", ""),
    "graphml": (
        '<graphml><key id="r" for="edge" attr.name="relation"/><graph>',
        '<edge source="{h}" target="{t}"><data key="r">{r}</data></edge>',
        "\n",
        "</graph></graphml>",
    ),
    "cyjs": ('{"elements": [', '{{"data": {{"source": "{h}", "target": "{t}", "interaction": "{r}"}}}}', ",\n", "]}"),
    "obo": ("", "[Term]\nid: X:{h}\nrelationship: {r} X:{t} ! a term", "\n\n", ""),
    "nt": ("", "<x:{h}> <x:{r}> <x:{t}> .", "\n", "\n"),
    "rdf": (
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="x:">',
        '<rdf:Description rdf:about="x:{h}"><{r} rdf:resource="x:{t}"/></rdf:Description>',
        "\n",
        "</rdf:RDF>",
    ),
    "jsonld": ("[", '{{"@id": "x:{h}", "x:{r}": {{"@id": "x:{t}"}}}}', ",\n", "]"),
    "results.tsv": ("?s\t?p\t?o\n", "<x:{h}>\t<x:{r}>\t<x:{t}>", "\n", "\n"),
}


def write_format(facts: list[list[str]], path: Path, extension: str) -> None:
    if extension == "sqlite":
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("CREATE TABLE facts (head, relation, tail)")
            connection.executemany("INSERT INTO facts VALUES (?, ?, ?)", facts)
        return
    start, template, separator, end = TEMPLATES[extension]
    with path.open("w") as file:
        file.write(start)
        for index, (head, relation, tail) in enumerate(facts):
            file.write(separator * (index > 0) + template.format(h=head, r=relation, t=tail))
        file.write(end)


def compare_formats(source: Path, extensions: list[str]) -> None:
    facts = [line.split("\t") for line in source.read_text().splitlines()[1:]]
    with tempfile.TemporaryDirectory() as directory:
        for extension in extensions or [*TEMPLATES, "sqlite"]:
            path = Path(directory, f"graph.{extension}")
            write_format(facts, path, extension)
            print(extension, json.loads(subprocess.check_output([sys.executable, __file__, path, "factpath"])))
            path.unlink()


def main() -> None:
    if sys.argv[2:3] == ["--formats"]:
        compare_formats(Path(sys.argv[1]), sys.argv[3:])
        return
    if len(sys.argv) == 3:
        print(json.dumps(measure_reading(sys.argv[2], Path(sys.argv[1]))))
        return
    results = {
        library: json.loads(subprocess.check_output([sys.executable, __file__, sys.argv[1], library]))
        for library in READER_FACTORIES
    }
    for library, metrics in results.items():
        print(library, metrics)
    print(f"{results['pykeen']['seconds'] / results['factpath']['seconds']:.1f} times as fast")


if __name__ == "__main__":
    main()
