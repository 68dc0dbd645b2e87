# WN18RR (Dettmers et al., 2018), from WordNet.
graph_files:
  type: factpath.datasets.BenchmarkDataset
  name: ${globals:benchmark}
  local: graphs/WN18RR
  facts: [86835, 3034, 3134]
  downloads:
    https://github.com/TimDettmers/ConvE/raw/master/WN18RR.tar.gz: 1eb9152f804c140d163462c0d49f65e5a0b30ab5fbb375c5e3353c11a6249060
  nodes: ${parameters:nodes}
  metadata: {kedro-viz: {layer: raw}}
