"""Nodes of the `freebase` pipeline."""

from pathlib import Path

from factpath.datasets.sources import Sources
from factpath.io.dumps.subsets import SubsetOptions, extract_subset
from factpath.pipelines.skipping import skip_if_absent
from factpath.store.table_directory import TableDirectory, TableStream
from factpath.training.checkpoints import compute_cache_key


@skip_if_absent()
def extract_dump_subset(dump: Sources, scratch_directory: Path, options: SubsetOptions) -> TableStream:
    key = compute_cache_key([dump.get_file_state(), options])
    return TableStream(key, extract_subset(dump.locations, options, scratch_directory))


@skip_if_absent()
def count_subset_rows(subset: TableDirectory) -> dict[str, float]:
    return subset.get_row_counts("freebase")
