"""Time `model.ask` on a graph with a million names, against one call of the sentence encoder.

    python benchmarks/question_speed.py DIR

DIR is a run on the bundled sample. A million named cities are added to its graph, each in a country. No question is
repeated, and a third contain a typo.
"""

import statistics
import sys
import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from sentence_transformers import SentenceTransformer

import factpath
from factpath.graph.adjacency import invert_relation
from factpath.graph.graph import Graph
from factpath.model import Model
from factpath.questions.storage import QuestionComponents
from factpath.training.encoders import ENGLISH_ENCODER

CITY_COUNT = 1_000_000
QUESTION_COUNT = 200
TEMPLATES = [
    "Which country is {} in?",
    "What is the currency of the country that {} is in?",
    "Which countries border the country of {} and do not use the euro?",
    "How many cities are in the country that {} is in?",
    "{}'s {} nation?",  # with a word that was never encoded
]


def generate_names(rng: np.random.Generator) -> list[str]:
    syllables = np.array([consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"])
    words = ["".join(row).title() for row in rng.choice(syllables, (CITY_COUNT + 1, 4)).tolist()]
    return [f"{word} {words[index + 1]}" if index % 2 else word for index, word in enumerate(words[:-1])]


def add_cities(graph: Graph, names: list[str], rng: np.random.Generator) -> Graph:
    nodes = pd.DataFrame(
        {"name": names, "synonyms": "", "type": "city", "description": ""},
        index=[f"new:{name}:{index}" for index, name in enumerate(names)],
    )
    relation = graph.relations.get_loc("in country")
    cities = len(graph.nodes) + np.arange(len(names))
    countries = rng.choice(graph.get_heads(invert_relation(2 * relation)), len(names))
    facts = np.column_stack([cities, np.full(len(names), relation), countries])
    return replace(graph, nodes=pd.concat([graph.nodes, nodes]), facts=np.concatenate([graph.facts, facts]))


def time_questions(model: Model, encoder: SentenceTransformer, names: list[str], rng: np.random.Generator) -> None:
    vocabulary = sorted(word for word in encoder.tokenizer.vocab if word.isalpha() and word.isascii() and len(word) > 4)
    durations: dict[str, list[float]] = {label: [] for label in ["encoder", "all", *TEMPLATES]}
    answered_count = 0
    for question_index, name_index in enumerate(rng.choice(len(names), QUESTION_COUNT, replace=False)):
        name = names[name_index]
        if question_index % 9 < 3:
            name = name[:3] + name[4:]
        template_index = question_index % len(TEMPLATES)
        question = TEMPLATES[template_index].format(name, rng.choice(vocabulary[::7]))
        start_time = time.perf_counter()
        answered_count += not model.ask(question).empty
        answer_time = time.perf_counter()
        encoder.encode([question])
        durations["encoder"].append(time.perf_counter() - answer_time)
        for label in ("all", TEMPLATES[template_index]):
            durations[label].append(answer_time - start_time)
    baseline = statistics.median(durations["encoder"])
    for label, samples in durations.items():
        median = statistics.median(samples)
        print(f"{label}: median {median * 1000:.1f} ms, {median / baseline:.1f} times the encoder's")
    print(f"{answered_count} of {QUESTION_COUNT} questions were answered")


def main() -> None:
    warnings.simplefilter("ignore")
    base_model = factpath.load(sys.argv[1])
    rng = np.random.default_rng(0)
    names = generate_names(rng)
    predictor = base_model.predictor.bind_graph(add_cities(base_model.graph, names, rng))
    model = Model(predictor, base_model.fewshot_ranker, base_model.about, QuestionComponents(ENGLISH_ENCODER))
    encoder = SentenceTransformer(ENGLISH_ENCODER)
    start_time = time.perf_counter()
    model.ask(TEMPLATES[1].format(names[0]))
    print(f"First question, which builds the name index: {time.perf_counter() - start_time:.1f} s")
    time_questions(model, encoder, names, rng)


if __name__ == "__main__":
    main()
