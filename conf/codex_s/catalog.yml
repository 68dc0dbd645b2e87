# CoDEx-S (Safavi and Koutra, 2020), from Wikidata.
graph_files:
  type: factpath.datasets.BenchmarkDataset
  name: ${globals:benchmark}
  local: graphs/CoDEx/triples/codex-s
  facts: [32888, 1827, 1828]
  downloads:
    https://raw.githubusercontent.com/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-s/train.txt: 64f93b7f314f3936a6f65739721429db3f6a7c8f5a1e1104ec3bb544f7434f59
    https://raw.githubusercontent.com/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-s/valid.txt: 3831c0e57daef03c3a18cdd1a72e370b496f696c5218883d35c7d2ab8a6a772c
    https://raw.githubusercontent.com/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-s/test.txt: 27127fcb34688c4778e88a39ef3c9b540807da846021e9d9685660ac1838aca1
    https://raw.githubusercontent.com/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-s/valid_negatives.txt: c1d84860d6ee786419f1f118d0e9479c6614283b3e267afc158734389036901f
    https://raw.githubusercontent.com/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-s/test_negatives.txt: d3fb32c41f3be26d09484ace571965806f1ade0ca712551b0de684c283cdbb22
  nodes: ${parameters:nodes}
  metadata: {kedro-viz: {layer: raw}}
