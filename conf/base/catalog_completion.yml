# The datasets of the `completion` pipeline. A new feature provider needs no entry: the two factories match its outputs.

_completion_in_memory: &in_memory
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: models}}

checked_splits:   # `splits`, after the memory check
  <<: *in_memory
  metadata: {kedro-viz: {layer: model_input}}

memory_metrics:
  <<: *in_memory
  metadata: &reporting {kedro-viz: {layer: reporting}}

"{provider_name}_provider": *in_memory
"{history_name}_curve": *in_memory
description_embeddings: *in_memory
orientation: *in_memory
extractor: *in_memory
ranking_datasets: *in_memory
rerankers: *in_memory
calibrated_predictor: *in_memory
calibration_errors: {<<: *in_memory, metadata: {kedro-viz: {layer: model_output}}}
predictor: *in_memory
fewshot_ranker: *in_memory
question_components: *in_memory
schema: *in_memory

schema_text:
  type: factpath.datasets.SchemaTextDataset
  path: ${_out}/schema.yml
  metadata: {kedro-viz: {layer: model_output}}

suspicions:
  type: pandas.ParquetDataset
  filepath: ${_out}/suspicions.parquet
  metadata: {kedro-viz: {layer: model_output}}

suspect_facts:
  type: factpath.datasets.SpreadsheetDataset
  path: ${_out}/suspect_facts.csv
  metadata: *reporting

duplicates:
  type: factpath.datasets.SpreadsheetDataset
  path: ${_out}/duplicates.csv
  metadata: *reporting

reliability:
  type: factpath.datasets.SpreadsheetDataset
  path: ${_out}/reliability.csv
  metadata: *reporting

reliability_chart:
  type: matplotlib.MatplotlibDataset
  filepath: ${_out}/charts/reliability.png
  metadata: *reporting

training_history_chart:
  type: matplotlib.MatplotlibDataset
  filepath: ${_out}/charts/training_histories.png
  save_args: {bbox_inches: tight}
  metadata: *reporting
