"""Measure a language model's queries, before and after validation: python benchmarks/language_model.py URL [NAME]

The model gets every question, including those that the parser would answer. They are model-written, on the sample.
"""

import sys
from collections import Counter
from pathlib import Path

from factpath.core.errors import FactpathError
from factpath.graph.attributes.listing import AttributeReader
from factpath.io.graphs.files import read_graph
from factpath.query.engine import QueryEngine
from factpath.questions.language_model.client import LanguageModel
from factpath.questions.language_model.prompt import build_prompt_schema, request_query
from factpath.questions.language_model.proposals import evaluate_proposal
from factpath.questions.language_model.screening import find_failed_control
from factpath.questions.parser_factory import ParserFactory

SAMPLE_DIRECTORY = Path(__file__).parents[1] / "data/01_raw/sample"
# An empty query means that the graph cannot answer.
REFERENCE_QUERIES = {
    "What is the capital of Australia?": "SELECT ?x { <Australia> <has capital> ?x }",
    "Which currency does Japan use?": "SELECT ?x { <Japan> <uses currency> ?x }",
    "What is the population of Sydney?": "SELECT ?x { <Sydney> <population> ?x }",
    "Which countries border Germany and use the euro?": (
        "SELECT ?x { ?x <borders> <Germany> ; <uses currency> <currency:EUR> }"
    ),
    "How many countries border Germany?": "SELECT (COUNT(?x) AS ?n) { ?x <borders> <Germany> }",
    "What is the largest city in Australia?": (
        "SELECT ?x { ?x <in country> <Australia> ; <population> ?n } ORDER BY DESC(?n) LIMIT 1"
    ),
    "Is Sydney the capital of Australia?": "ASK { <Australia> <has capital> <Sydney> }",
    "What sea borders Germany?": "",
    "Who is the president of France?": "",
    "When was Sydney founded?": "",
}


def find_rows(engine: QueryEngine, sparql: str) -> set[tuple[str | None, ...]]:
    try:
        return {row.terms for row in engine.execute_query(sparql, predicted=False).rows}
    except FactpathError:
        return set()


def main() -> None:
    language_model = LanguageModel(*sys.argv[1:3], timeout_seconds=600, max_output_tokens=64)
    graph = read_graph(SAMPLE_DIRECTORY / "facts.tsv", node_paths=[SAMPLE_DIRECTORY / "nodes.tsv"]).graph
    factory = ParserFactory(graph, AttributeReader(graph, []))
    engine = QueryEngine(graph)
    counts: Counter[str] = Counter()
    for question, reference_query in REFERENCE_QUERIES.items():
        parse = factory.parse_question(question)
        sparql = request_query(language_model, question, build_prompt_schema(parse, factory.index))
        rows = find_rows(engine, sparql)
        outcome = "right" if rows == find_rows(engine, reference_query) else "wrong"
        outcome = "no query" if not sparql else outcome if rows else "no rows"
        rejection = evaluate_proposal(sparql, parse, parser=factory.get_parser(question), engine=engine).rejection
        counts[f"{outcome}, {'rejected' if rejection else 'valid'}" if sparql else outcome] += 1
        print(f"{question}\n    {outcome}: {sparql}\n    {sparql and rejection}", flush=True)
    print(dict(counts))
    print("Failed control:", find_failed_control(language_model))


if __name__ == "__main__":
    main()
