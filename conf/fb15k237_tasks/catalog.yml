# The 20 tasks on FB15k-237 (Xiong, Hoang and Wang, 2017).
graph_files:
  type: factpath.datasets.BenchmarkDataset
  name: ${globals:benchmark}
  format: deeppath
  local: graphs/FB15k-237-DeepPath
  graph: graphs/FB15k-237
  downloads: {}
  nodes: ${parameters:nodes}
  metadata: {kedro-viz: {layer: raw}}
