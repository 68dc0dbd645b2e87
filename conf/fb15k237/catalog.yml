# FB15k-237 (Toutanova and Chen, 2015), from Freebase.
graph_files:
  type: factpath.datasets.BenchmarkDataset
  name: ${globals:benchmark}
  local: graphs/FB15k-237
  facts: [272115, 17535, 20466]
  downloads:
    https://download.microsoft.com/download/8/7/0/8700516A-AB3D-4850-B4BB-805C515AECE1/FB15K-237.2.zip: null
  nodes: ${parameters:nodes}
  metadata: {kedro-viz: {layer: raw}}
