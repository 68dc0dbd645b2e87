"""Writing input files, and reading them back as lists of labels."""

import re
import shlex

from factpath.io.graphs.files import read_graph


def write_files(directory, contents):
    """Write each of `contents`, text or bytes by name. Return the file, or `directory` if there are several."""
    for name, content in contents.items():
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory if len(contents) > 1 else directory / next(iter(contents))


def list_facts(graph):
    return sorted(map(tuple, graph.decode_facts(graph.facts).to_numpy()))


def read_fact_list(path, **options):
    return list_facts(read_graph(path, **options).graph)


def parse_hints(message):
    """Return the arguments of each option that `message` suggests, as a shell would split them."""
    options = re.findall(r"(--\w+ (?:'[^']*'|[^\s'])+?)[,.]?(?: |$)", str(message))
    return list(map(shlex.split, options))
