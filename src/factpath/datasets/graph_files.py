"""A user's graph: one file or a directory of splits, at a local path or an fsspec URL, or the results of a query."""

from typing import Any

from kedro.io import AbstractDataset, DatasetError

from factpath.core.options import to_string_list
from factpath.datasets.previews import PREVIEW_ROW_COUNT, TablePreview, build_table_preview
from factpath.io.graphs.files import GraphFiles
from factpath.io.loading import load_graph
from factpath.io.locations import parse_location
from factpath.io.servers.paging import SourceOptions


class GraphFilesDataset(AbstractDataset[None, GraphFiles]):
    """`nodes` is one path or a list of them. `columns` names the head, relation and tail columns.

    `source` has the fields of `SourceOptions`. With a `query`, `path` is a database or a SPARQL endpoint.
    """

    def __init__(
        self,
        path: str,
        nodes: Any = None,
        *,
        encoding: str = "utf-8",
        columns: Any = None,
        source: dict[str, Any] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.path = parse_location(path)
        self.nodes = list(map(parse_location, to_string_list(nodes)))
        self.encoding = str(encoding)
        self.columns = to_string_list(columns)
        self.source = source or {}
        self.metadata = metadata

    def load(self) -> GraphFiles:
        return load_graph(
            self.path,
            nodes=self.nodes,
            encoding=self.encoding,
            columns=self.columns,
            options=SourceOptions(**self.source),
        )

    def save(self, data: None) -> None:
        raise DatasetError("The graph files dataset is read-only.")

    def preview(self, nrows: int = PREVIEW_ROW_COUNT) -> TablePreview:
        """Return `nrows` evenly spaced facts. The facts are sorted, so the first rows would share one head."""
        graph = self.load().graph
        step = max(1, len(graph.facts) // nrows)
        return build_table_preview(graph.decode_facts(graph.facts[::step]), nrows)

    def _describe(self) -> dict[str, Any]:
        return {"path": str(self.path), "nodes": list(map(str, self.nodes))}
