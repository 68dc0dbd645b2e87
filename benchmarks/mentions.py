"""Evaluate NER on NYT11 and entity linking on NYT10: python benchmarks/mentions.py SPACY_PIPELINE [--dev]

With --dev, training sentences are evaluated instead of test sentences.
"""

import json
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from real_data import get_data_path, load_json, load_rows

from factpath.graph.graph import FACT_COLUMNS, Graph
from factpath.graph.splits import TRAIN
from factpath.io.graphs.files import build_graph_files
from factpath.io.tables.table import stream_lines
from factpath.names.tokens import normalize_name
from factpath.text.linking import EntityLinker, Mention
from factpath.text.readers.documents import Document
from factpath.text.readers.formats import read_documents
from factpath.text.recognition import recognize_entities

USE_DEV_SPLIT = "--dev" in sys.argv
FREEBASE_DIRECTORY = "graphs/FB15k-237"
LINKING_METHODS = ["linker", "exact lookup, unique name", "exact lookup, highest degree"]


def evaluate_recognition(spacy_pipeline: str) -> None:
    relative_path = "text/nyt24/valid.json.gz" if USE_DEV_SPLIT else "text/nyt11/test.json.gz"
    records = [json.loads(line) for _, line in stream_lines(get_data_path(relative_path))][:1500]
    texts = [record["sentText"].strip() for record in records]
    is_exact_match = []
    is_partial_match = []
    for record, (_, mentions) in zip(records, recognize_entities(texts, spacy_pipeline), strict=True):
        if USE_DEV_SPLIT:
            names = list({pair[field] for pair in record["relationMentions"] for field in ("em1Text", "em2Text")})
        else:
            names = [mention["text"] for mention in record["entityMentions"]]
        keys = [mention.key for mention in mentions]
        for name in map(normalize_name, names):
            is_exact_match.append(name in keys)
            is_partial_match.append(any(f" {name} " in f" {key} " or f" {key} " in f" {name} " for key in keys))
    print(
        f"NER recall on {len(is_exact_match)} mentions: "
        f"{np.mean(is_exact_match):.3f} exact, {np.mean(is_partial_match):.3f} partial"
    )


def load_freebase_graph() -> Graph:
    """Return FB15k-237's training graph, with Freebase's names and types and Wikidata's aliases and descriptions."""
    nodes = pd.DataFrame(load_rows(f"{FREEBASE_DIRECTORY}/entity2text.txt.gz"), columns=["id", "name"]).set_index("id")
    wikidata = load_json(f"{FREEBASE_DIRECTORY}/entity2wikidata.json.gz")
    columns = {
        "synonyms": {mid: "|".join([item["label"] or "", *item["alternatives"]]) for mid, item in wikidata.items()},
        "type": {mid: "|".join(types) for mid, *types in load_rows(f"{FREEBASE_DIRECTORY}/entity2type.txt.gz")},
        "description": {mid: item["description"] for mid, item in wikidata.items()},
    }
    nodes = nodes.assign(**{name: pd.Series(values) for name, values in columns.items()}).fillna("").astype("str")
    rows = {name: load_rows(f"{FREEBASE_DIRECTORY}/{name}.txt.gz") for name in ("train", "valid", "test")}
    training_facts = pd.DataFrame(rows["train"], columns=FACT_COLUMNS).assign(part=TRAIN)
    held_out_facts = pd.DataFrame(rows["valid"] + rows["test"], columns=FACT_COLUMNS)
    return build_graph_files(Path(), training_facts, nodes, "", pairs=held_out_facts).graph


def link_annotated_mentions(graph: Graph, sentences: list[Document]) -> pd.DataFrame:
    """Return a row for each annotated mention, with the expected entity and each method's entity, or -1."""
    linker = EntityLinker(graph)
    entities_by_name = defaultdict(list)
    for entity, name in enumerate(graph.names):
        entities_by_name[normalize_name(name)].append(entity)
    linker.fit_priors([match.key for sentence in sentences for match in linker.matcher.find_matches(sentence.text)])
    rows = []
    for sentence in sentences:
        mentions = [Mention(start, end, normalize_name(sentence.text[start:end])) for start, end, _ in sentence.links]
        context_mentions = [
            Mention(*match)
            for match in linker.matcher.find_matches(sentence.text)
            if all(match.end <= mention.start or match.start >= mention.end for mention in mentions)
        ]
        linked_entities = linker.link_mentions(mentions + context_mentions, sentence.text)
        for link, mention, entity in zip(sentence.links, mentions, linked_entities, strict=False):
            candidates = entities_by_name.get(mention.key, [])
            rows.append(
                {
                    "expected": linker.entity_id_by_label.get(link.target, -1),
                    "is_ambiguous": len(candidates) > 1,
                    "linker": entity,
                    "exact lookup, unique name": candidates[0] if len(candidates) == 1 else -1,
                    "exact lookup, highest degree": max(candidates, key=linker.degrees.__getitem__, default=-1),
                }
            )
    return pd.DataFrame(rows)


def evaluate_linking(graph: Graph) -> None:
    records = read_documents([get_data_path(f"text/nyt10/{'train' if USE_DEV_SPLIT else 'test'}_subset.txt.gz")])
    table = link_annotated_mentions(graph, [record for record in records if isinstance(record, Document)])
    is_in_graph = table["expected"] >= 0
    is_ambiguous = table["is_ambiguous"]
    print(f"{len(table)} mentions, {is_in_graph.sum()} in the graph, {(is_in_graph & is_ambiguous).sum()} ambiguous")
    for method in LINKING_METHODS:
        is_correct = is_in_graph & (table[method] == table["expected"])
        is_linked = table[method] >= 0
        print(
            f"{method}: precision {is_correct[is_linked].mean():.3f}, recall {is_correct[is_in_graph].mean():.3f}; "
            f"on ambiguous names, precision {is_correct[is_linked & is_ambiguous].mean():.3f}, "
            f"recall {is_correct[is_in_graph & is_ambiguous].mean():.3f}"
        )


def main() -> None:
    evaluate_recognition(sys.argv[1])
    graph = load_freebase_graph()
    print("\nFreebase's names")
    evaluate_linking(replace(graph, nodes=graph.nodes.assign(synonyms="")))
    print("\nFreebase's names and Wikidata's aliases")
    evaluate_linking(graph)


if __name__ == "__main__":
    main()
