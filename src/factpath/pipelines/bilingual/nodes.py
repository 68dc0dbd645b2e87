"""Nodes of the `bilingual` pipeline. A `TableStream` is computed only when it is saved and its key has changed."""

import pandas as pd
from matplotlib.figure import Figure

from factpath.datasets.sources import Sources
from factpath.pipelines.skipping import skip_if_absent
from factpath.report import text_charts
from factpath.store.table_directory import TableDirectory, TableStream
from factpath.text.alignment import clustering, entity_index, merging
from factpath.text.alignment.entity_index import EntityIndex
from factpath.text.alignment.matching import AlignmentOptions
from factpath.training.checkpoints import compute_cache_key
from factpath.training.loop import TrainingContext


@skip_if_absent()
def read_encyclopedias(files: Sources) -> TableStream:
    return files.read_corpus()


@skip_if_absent()
def index_entities(corpus: TableDirectory) -> TableStream:
    return TableStream(corpus.summary["key"], entity_index.index_entities(corpus))


@skip_if_absent()
def build_english_side(entities: TableDirectory, context: TrainingContext, options: AlignmentOptions) -> TableStream:
    """Align the English sources with each other."""
    key = compute_cache_key([entities.summary["key"], options, context.seed])
    return TableStream(key, clustering.cluster_language(EntityIndex(entities), "en", options, context))


@skip_if_absent()
def build_chinese_side(entities: TableDirectory, context: TrainingContext, options: AlignmentOptions) -> TableStream:
    """Align the Chinese sources with each other."""
    key = compute_cache_key([entities.summary["key"], options, context.seed])
    return TableStream(key, clustering.cluster_language(EntityIndex(entities), "zh", options, context))


@skip_if_absent()
def align_sides(
    entities: TableDirectory,
    english_side: TableDirectory,
    chinese_side: TableDirectory,
    context: TrainingContext,
    options: AlignmentOptions,
) -> TableStream:
    sides = [english_side, chinese_side]
    key = compute_cache_key([*(side.summary["key"] for side in sides), options, context.seed])
    return TableStream(key, clustering.align_languages(EntityIndex(entities), sides, options, context))


@skip_if_absent()
def merge_encyclopedias(corpus: TableDirectory, entities: TableDirectory, alignment: TableDirectory) -> TableStream:
    return TableStream(alignment.summary["key"], merging.merge_encyclopedias(corpus, EntityIndex(entities), alignment))


@skip_if_absent(output_count=3)
def report_alignment(
    corpus: TableDirectory, merged_graph: TableDirectory
) -> tuple[dict[str, float], pd.DataFrame, Figure]:
    """Return the row counts as metrics, a table of each source's entity counts, and a chart."""
    alignment = merged_graph.read_table("alignment")
    metrics = corpus.get_row_counts("encyclopedias") | merged_graph.get_row_counts("bilingual")
    metrics["bilingual.matched"] = int(alignment["matched"].sum())
    is_shared = alignment["entity"].duplicated(keep=False)
    indicators = alignment[["source"]].assign(entities=1, shared_entities=is_shared, exclusive_entities=~is_shared)
    source_counts = indicators.groupby("source", sort=False, as_index=False).sum()
    return metrics, source_counts, text_charts.plot_alignment(source_counts, alignment["probability"].dropna())
