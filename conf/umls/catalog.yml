# UMLS (McCray, 2003; Kok and Domingos, 2007), as split by Dettmers et al.
graph_files:
  type: factpath.datasets.BenchmarkDataset
  name: ${globals:benchmark}
  local: graphs/UMLS
  facts: [5216, 652, 661]
  downloads:
    https://github.com/TimDettmers/ConvE/raw/master/umls.tar.gz: 26223aa91f0ec8db2324e0f489b9a4425e04d1d0df72ce5cfd62af4b91aee6fd
  nodes: ${parameters:nodes}
  metadata: {kedro-viz: {layer: raw}}
