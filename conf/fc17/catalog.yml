# FC17 (Das, Neelakantan, Belanger and McCallum, 2017): precomputed paths from Freebase and ClueWeb.
graph_files:
  type: factpath.datasets.BenchmarkDataset
  name: ${globals:benchmark}
  format: fc17
  local: graphs/FC17-sample   # has a subdirectory for each relation
  downloads: {}
  nodes: ${parameters:nodes}
  metadata: {kedro-viz: {layer: raw}}
