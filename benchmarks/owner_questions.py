"""Measure `model.ask` on three owners' graphs: python benchmarks/owner_questions.py [--monarch DIR] [...]

Each DIR is a run on that graph's files in `$FACTPATH_DATA/owners`. The rows with the origin "graph" are the answer set,
which must equal the expected one. Declining is right for a question that the graph cannot answer, and any row is wrong.
"""

import argparse
import warnings
from pathlib import Path
from typing import Literal

import pandas as pd
from owner_question_sets import QUESTION_FACTORIES, Question
from real_data import get_data_path

import factpath

type Outcome = Literal["right", "declined", "wrong"]


def normalize_answer(answer: object) -> str:
    """Return the text of `answer`, such that 7, 7.0 and "7" are equal."""
    try:
        return repr(float(str(answer)))
    except ValueError:
        return str(answer)


def get_expected_answers(question: Question) -> set[str]:
    if isinstance(question.expected, bool):
        return {"yes" if question.expected else "no"}
    answers = question.expected if isinstance(question.expected, set) else {question.expected}
    return set(map(normalize_answer, answers))


def get_graph_answers(table: pd.DataFrame) -> set[str]:
    return set(map(normalize_answer, table.loc[table["origin"] == "graph", "answer"]))


def classify_outcome(question: Question, table: pd.DataFrame) -> Outcome:
    if question.expected is None:
        return "right" if table.empty else "wrong"
    if table.empty:
        return "declined"
    return "right" if get_graph_answers(table) == get_expected_answers(question) else "wrong"


def format_miss(question: Question, table: pd.DataFrame, outcome: Outcome) -> str:
    lines = [f"{outcome}, {question.kind}: {question.text}", f"reading: {table.attrs.get('reading')}"]
    if outcome == "wrong":
        answers = get_graph_answers(table)
        expected = set() if question.expected is None else get_expected_answers(question)
        for label, difference in {"missing": expected - answers, "unexpected": answers - expected}.items():
            lines.append(f"{label}: {len(difference)} {sorted(difference)[:5]}")
    return "\n    ".join(lines)


def evaluate_graph(graph_name: str, run_directory: Path) -> list[dict[str, object]]:
    model = factpath.load(run_directory)
    rows = []
    for question in QUESTION_FACTORIES[graph_name](get_data_path("owners")):
        table = model.ask(question.text)
        outcome = classify_outcome(question, table)
        if outcome != "right":
            print(f"{graph_name}, {format_miss(question, table, outcome)}")
        rows.append({"graph": graph_name, "answerable": question.expected is not None, "outcome": outcome})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for graph_name in QUESTION_FACTORIES:
        parser.add_argument(f"--{graph_name}", dest=graph_name, type=Path, metavar="DIR")
    run_directories = {name: path for name, path in vars(parser.parse_args()).items() if path}
    if not run_directories:
        parser.error("Give at least one run directory.")
    warnings.simplefilter("ignore")
    results = pd.DataFrame([row for name, path in run_directories.items() for row in evaluate_graph(name, path)])
    for key in ("graph", "answerable"):
        counts = pd.crosstab(results[key], results["outcome"], margins=True)
        print(counts.reindex(columns=["right", "declined", "wrong", "All"], fill_value=0).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
