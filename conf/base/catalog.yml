# The graph, and the main outputs. `out` and the input files are parameters.
# Outputs under `out` are saved in a staging directory, and committed together when the run succeeds.
# Kedro-Viz layers, in order: raw, intermediate, model_input, models, model_output, reporting.

_out: ${parameters:out}
_shared: &shared
  type: MemoryDataset
  copy_mode: assign   # nodes never change their inputs, and a copy would double the memory
_csv: &csv
  type: factpath.datasets.SpreadsheetDataset
  metadata: {kedro-viz: {layer: model_output}}

graph_files:
  type: factpath.datasets.GraphFilesDataset
  path: ${parameters:graph}
  nodes: ${parameters:nodes}
  encoding: ${parameters:encoding}
  columns: ${parameters:columns}
  source: ${parameters:source}
  metadata: {kedro-viz: {layer: raw}}

schema_file:
  type: factpath.datasets.SchemaFileDataset
  location: ${parameters:schema}
  metadata: {kedro-viz: {layer: raw}}

checkpoints:
  type: factpath.datasets.CheckpointDirectoryDataset
  path: ${_out}/.factpath/checkpoints
  metadata: {kedro-viz: {layer: raw}}

training_context:
  <<: *shared
  metadata: {kedro-viz: {layer: raw}}

input_graph:
  <<: *shared
  metadata: {kedro-viz: {layer: intermediate}}

covered_verdicts:   # with the mirrors and copies of the judged facts
  <<: *shared
  metadata: {kedro-viz: {layer: intermediate}}

reviewed_graph:
  <<: *shared
  metadata: {kedro-viz: {layer: intermediate}}

splits:
  <<: *shared
  metadata: {kedro-viz: {layer: intermediate}}

graph_summary:
  type: json.JSONDataset
  filepath: ${_out}/graph.json
  metadata: {kedro-viz: {layer: intermediate}}

split_table:
  type: pandas.ParquetDataset
  filepath: ${_out}/splits.parquet
  metadata: {kedro-viz: {layer: intermediate}}

model:
  type: factpath.datasets.PreviewCachedDataset
  copy_mode: assign
  dataset:
    type: factpath.datasets.ModelDataset
    folder: ${_out}/model
  metadata: {kedro-viz: {layer: models}}

metrics:
  type: factpath.datasets.MetricsDataset
  path: ${_out}/metrics.json
  prefixes: [test.negatives.]   # optional keys, which a rerun without false facts removes
  metadata: {kedro-viz: {layer: reporting}}

ranks:
  type: pandas.ParquetDataset
  filepath: ${_out}/ranks.parquet
  metadata: {kedro-viz: {layer: model_output}}

metrics_by_relation:
  <<: *csv
  path: ${_out}/metrics_by_relation.csv
  metadata: {kedro-viz: {layer: reporting}}

missing_facts:
  <<: *csv
  path: ${_out}/missing_facts.csv

entailed_facts:
  <<: *csv
  path: ${_out}/entailed.csv

mirrors:
  <<: *csv
  path: ${_out}/mirrors.csv

conflicts:
  <<: *csv
  path: ${_out}/conflicts.csv
