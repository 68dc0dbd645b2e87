# NELL-995 and its 12 tasks (Xiong, Hoang and Wang, 2017).
graph_files:
  type: factpath.datasets.BenchmarkDataset
  name: ${globals:benchmark}
  format: deeppath
  local: graphs/NELL-995
  graph: graphs/NELL-995/link-prediction
  downloads: {}
  nodes: ${parameters:nodes}
  metadata: {kedro-viz: {layer: raw}}
