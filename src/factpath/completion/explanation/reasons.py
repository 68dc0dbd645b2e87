"""The paths and passages that support a prediction, formatted as text."""

from itertools import starmap

import numpy as np

from factpath.completion.explanation.paths import ExplanationPath
from factpath.graph.graph import Graph

SEPARATOR = " | "
OPENING_QUOTE = "“"
NO_PATH_MESSAGE = "no short path; suggested by similar entities"


def format_explanations(
    graph: Graph, explanation_paths: list[list[ExplanationPath]], citations: list[list[tuple[str, str]]]
) -> list[str]:
    """Return one string per fact, with its paths and then its `citations`.

    For example: `Lyon -[city in]-> France <-[borders]- Spain | “Lyon lies north of Spain.” [the document's id]`.
    """

    def format_citation(sentence: str, document: str) -> str:
        return " ".join(f"{OPENING_QUOTE}{sentence}” [{document}]".split()).replace("|", "¦")

    return [
        SEPARATOR.join([*lines, *starmap(format_citation, sentences)]) or NO_PATH_MESSAGE
        for lines, sentences in zip(format_paths(graph, explanation_paths), citations, strict=True)
    ]


def format_paths(graph: Graph, explanation_paths: list[list[ExplanationPath]]) -> list[list[str]]:
    entities = list({entity for paths in explanation_paths for path in paths for entity in path.entities})
    names = dict(zip(entities, graph.names.array.take(np.array(entities, int)).tolist(), strict=True))
    arrows = {
        step: format_step(graph, step)
        for step in {step for paths in explanation_paths for path in paths for step in path.steps}
    }

    def format_path(path: ExplanationPath) -> str:
        segments = (arrows[step] + names[entity] for step, entity in zip(path.steps, path.entities[1:], strict=True))
        return names[path.entities[0]] + "".join(segments)

    return [list(map(format_path, paths)) for paths in explanation_paths]


def format_step(graph: Graph, step: int) -> str:
    label = graph.relations[step // 2]
    return f" <-[{label}]- " if step & 1 else f" -[{label}]-> "
