# Subsets of NYT10 (Riedel, Yao and McCallum, 2010), with FB15k-237's facts. The news text is licensed, and is not downloaded.
graph_files:
  type: factpath.datasets.BenchmarkDataset
  name: fb15k237
  local: graphs/FB15k-237
  facts: [272115, 17535, 20466]
  downloads:
    https://download.microsoft.com/download/8/7/0/8700516A-AB3D-4850-B4BB-805C515AECE1/FB15K-237.2.zip: null
  nodes: ${parameters:nodes}
  metadata: {kedro-viz: {layer: raw}}

text_files:
  type: factpath.datasets.SourcesDataset
  paths: [text/nyt10/train_subset.txt.gz, text/nyt10/test_subset.txt.gz]
  public: true
  graph: null
  name: text
  metadata: {kedro-viz: {layer: raw}}
