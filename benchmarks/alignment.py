"""Evaluate entity alignment: python benchmarks/alignment.py [--dev] [structure] [names] [texts] [baike]

With --dev, DBP15K is evaluated on a sixth of its training links, and the other datasets only on the third that was
used for tuning.
"""

import sys
import time
import zlib
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd
from real_data import DEFAULT_PARAMETERS, get_data_path, load_rows

from factpath.core.arrays import IntArray
from factpath.names.tokens import simplify_chinese, strip_qualifier
from factpath.text.alignment.matching import AlignmentOptions, align_entities
from factpath.text.alignment.similarity import EntitySource
from factpath.text.readers.corpus import build_lead_text
from factpath.text.readers.documents import Document
from factpath.text.readers.formats import read_documents
from factpath.training.encoders import MULTILINGUAL_ENCODER
from factpath.training.hardware import HardwareOptions, choose_hardware

USE_DEV_SPLIT = "--dev" in sys.argv
HARDWARE = choose_hardware(HardwareOptions(device="auto", precision="auto"))
DBP15K_DIRECTORY = "text/dbp15k/zh_en"
NO_SEED_PAIRS = np.zeros((0, 2), int)
NO_FACTS = np.zeros((0, 3), int)
rng = np.random.default_rng(0)


class KeyedSource(NamedTuple):
    source: EntitySource
    keys: np.ndarray  # the dataset's identifier of each entity, which the aligner does not receive


def create_options(**overrides: object) -> AlignmentOptions:
    return AlignmentOptions(**DEFAULT_PARAMETERS["bilingual"] | overrides)


def load_dbp15k_graph(file_suffix: int, language: str, *, use_names: bool) -> KeyedSource:
    """Load one graph with its entities and facts shuffled, because their order leaks the links."""
    keys, iris = rng.permutation(np.array(load_rows(f"{DBP15K_DIRECTORY}/ent_ids_{file_suffix}.gz"), object)).T
    heads, relations, tails = rng.permutation(np.array(load_rows(f"{DBP15K_DIRECTORY}/triples_{file_suffix}.gz"))).T
    index = pd.Index(keys)
    facts = np.column_stack([index.get_indexer(heads), pd.factorize(relations)[0], index.get_indexer(tails)])
    titles = [simplify_chinese(unquote(iri.split("resource/", 1)[1]).replace("_", " ")) for iri in iris]
    names = [[title] if use_names else [] for title in titles]
    return KeyedSource(EntitySource(names, [""] * len(keys), facts, language), keys)


def load_dbp15k_pairs(file_name: str, left: KeyedSource, right: KeyedSource) -> IntArray:
    left_keys, right_keys = zip(*load_rows(f"{DBP15K_DIRECTORY}/{file_name}"), strict=True)
    return np.column_stack([pd.Index(left.keys).get_indexer(left_keys), pd.Index(right.keys).get_indexer(right_keys)])


def evaluate_dbp15k(*, use_names: bool, encoder: str | None = None) -> None:
    start_time = time.perf_counter()
    left = load_dbp15k_graph(1, "zh", use_names=use_names)
    right = load_dbp15k_graph(2, "en", use_names=use_names)
    seed_pairs = load_dbp15k_pairs("sup_pairs", left, right)
    test_pairs = load_dbp15k_pairs("ref_pairs", left, right)
    expected_pairs = test_pairs
    if USE_DEV_SPLIT:
        expected_pairs = seed_pairs[::6]
        seed_pairs = np.delete(seed_pairs, np.s_[::6], axis=0)
    left_ids, right_ids = expected_pairs.T
    matches = align_entities(
        left.source,
        right.source,
        seed_pairs,
        create_options(encoder=encoder, all_match=True),
        hardware=HARDWARE,
        seed=0,
        candidate_ids=(np.union1d(left_ids, test_pairs[:, 0]), np.union1d(right_ids, test_pairs[:, 1])),
    )
    hits_at_1 = np.mean(matches.pairs[np.searchsorted(matches.pairs[:, 0], left_ids), 1] == right_ids)
    label = "names" if use_names else "structure only"
    if encoder:
        label += " and an encoder"
    print(f"DBP15K, {label}: Hits@1 {hits_at_1:.3f} of {len(expected_pairs)}, {time.perf_counter() - start_time:.0f} s")


def evaluate_dbp15k_names() -> None:
    evaluate_dbp15k(use_names=True)
    evaluate_dbp15k(use_names=True, encoder=MULTILINGUAL_ENCODER)


def build_text_source(texts: dict[str, str], language: str) -> KeyedSource:
    keys = rng.permutation(list(texts))
    shuffled_texts = [simplify_chinese(texts[key]) for key in keys]
    return KeyedSource(EntitySource([[]] * len(keys), shuffled_texts, NO_FACTS, language), keys)


def evaluate_text_alignment(
    label: str, left_texts: dict[str, str], right_texts: dict[str, str], *, right_language: str, encoder: str | None
) -> None:
    """Align the Chinese `left_texts` with `right_texts`. A match is correct if the two keys are equal."""
    start_time = time.perf_counter()
    left = build_text_source(left_texts, "zh")
    right = build_text_source(right_texts, right_language)
    options = create_options(encoder=encoder)
    matches = align_entities(left.source, right.source, NO_SEED_PAIRS, options, hardware=HARDWARE, seed=0)
    is_correct = left.keys == right.keys[matches.pairs[:, 1]]
    has_match = np.isin(left.keys, right.keys)
    is_dev = np.array([zlib.crc32(key.encode()) % 3 == 0 for key in left.keys])
    masks = {"dev": is_dev} if USE_DEV_SPLIT else {"all": np.ones_like(is_dev), "held out": ~is_dev}
    for split_name, mask in masks.items():
        is_matchable = mask & has_match
        precision = is_correct[mask & matches.is_accepted].mean()
        recall = (is_correct & matches.is_accepted)[is_matchable].mean()
        print(
            f"{label}, {split_name}: Hits@1 {is_correct[is_matchable].mean():.3f} of {is_matchable.sum()} "
            f"among {len(right_texts)}; with abstention, precision {precision:.3f} and recall {recall:.3f}; "
            f"{time.perf_counter() - start_time:.0f} s"
        )


def load_documents(relative_path: str) -> list[Document]:
    return [record for record in read_documents([get_data_path(relative_path)]) if isinstance(record, Document)]


def evaluate_codex_types() -> None:
    chinese_texts, english_texts = (
        {page.id: build_lead_text(page) for page in load_documents(f"text/codex-types/{language}/extracts.zip")}
        for language in ("zh", "en")
    )
    encoder = MULTILINGUAL_ENCODER
    evaluate_text_alignment("codex-types", chinese_texts, english_texts, right_language="en", encoder=encoder)
    sampled_texts = {key: english_texts[key] for key in rng.permutation(sorted(english_texts))[::2]}
    label = "codex-types, half of the English texts"
    evaluate_text_alignment(label, chinese_texts, sampled_texts, right_language="en", encoder=encoder)


def mask_titles(text: str, titles: list[str]) -> str:
    text = simplify_chinese(text)
    for title in filter(None, [*titles, *map(strip_qualifier, titles)]):
        text = text.replace(simplify_chinese(title), " ")
    return text


def extract_masked_leads(pages: list[Document], id_prefix: str) -> dict[str, str]:
    pages_by_key = {page.id.removeprefix(id_prefix): page for page in pages if page.id.startswith(id_prefix)}
    return {key: mask_titles(build_lead_text(page), [key, page.title]) for key, page in pages_by_key.items()}


def evaluate_baike() -> None:
    pages = load_documents("text/baike-zhwiki-pages/pages.tar.gz")
    evaluate_text_alignment(
        "Baike to Wikipedia, titles masked",
        extract_masked_leads(pages, "baidu_words/baidu_"),
        extract_masked_leads(pages, "wiki_words/wiki_"),
        right_language="zh",
        encoder=None,
    )


def main() -> None:
    benchmarks: dict[str, Callable[[], None]] = {
        "structure": lambda: evaluate_dbp15k(use_names=False),
        "names": evaluate_dbp15k_names,
        "texts": evaluate_codex_types,
        "baike": evaluate_baike,
    }
    for name in [argument for argument in sys.argv if argument in benchmarks] or benchmarks:
        benchmarks[name]()


if __name__ == "__main__":
    main()
