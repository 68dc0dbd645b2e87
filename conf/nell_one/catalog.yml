# NELL-One (Xiong, Yu, Chang, Guo and Wang, 2018).
graph_files:
  type: factpath.datasets.BenchmarkDataset
  name: ${globals:benchmark}
  format: nell_one
  local: graphs/NELL-One
  facts: [189635, 1004, 2158]
  downloads:
    https://sites.cs.ucsb.edu/~xwhan/datasets/nell.tar.gz: null
  nodes: ${parameters:nodes}
  metadata: {kedro-viz: {layer: raw}}
