"""Kedro datasets."""

from factpath.datasets.absent import OptionalDataset
from factpath.datasets.benchmark import BenchmarkDataset
from factpath.datasets.comparison import MetricsDataset, ResultsDataset
from factpath.datasets.directories import LinesDataset, ModelDataset, PassageIndexDataset, TableDirectoryDataset
from factpath.datasets.graph_files import GraphFilesDataset
from factpath.datasets.results import CheckpointDirectoryDataset, SpreadsheetDataset
from factpath.datasets.schema import SchemaFileDataset, SchemaTextDataset
from factpath.datasets.sources import SimpleQuestionsDataset, SourcesDataset
from factpath.datasets.wrappers import PreviewCachedDataset

__all__ = [
    "BenchmarkDataset",
    "CheckpointDirectoryDataset",
    "GraphFilesDataset",
    "LinesDataset",
    "MetricsDataset",
    "ModelDataset",
    "OptionalDataset",
    "PassageIndexDataset",
    "PreviewCachedDataset",
    "ResultsDataset",
    "SchemaFileDataset",
    "SchemaTextDataset",
    "SimpleQuestionsDataset",
    "SourcesDataset",
    "SpreadsheetDataset",
    "TableDirectoryDataset",
]
