# Dumps, text, and the datasets derived from them.
# A node whose input is absent is skipped, and its previous output is removed.

_source: &source
  type: factpath.datasets.SourcesDataset
  graph: ${parameters:graph}
  graph_source: ${parameters:source}
  encoding: ${parameters:encoding}
  metadata: {kedro-viz: {layer: raw}}
_out: ${parameters:out}
_tables: &tables factpath.datasets.TableDirectoryDataset
_intermediate: &intermediate {type: factpath.datasets.OptionalDataset, metadata: {kedro-viz: {layer: intermediate}}}
_models: &models {type: factpath.datasets.OptionalDataset, metadata: {kedro-viz: {layer: models}}}
_model_output: &model_output {type: factpath.datasets.OptionalDataset, metadata: {kedro-viz: {layer: model_output}}}
_reporting: &reporting {type: factpath.datasets.OptionalDataset, metadata: {kedro-viz: {layer: reporting}}}
_in_memory: &in_memory {type: MemoryDataset, copy_mode: assign, metadata: {kedro-viz: {layer: model_input}}}

dump_files: {<<: *source, name: dump, paths: "${parameters:dump}"}
encyclopedia_files: {<<: *source, name: encyclopedias, paths: "${parameters:encyclopedias}"}
text_files: {<<: *source, name: text, paths: "${parameters:text}"}
question_files: {<<: *source, name: questions, paths: "${parameters:questions}"}
general_vector_file: {<<: *source, name: general_vectors, paths: "${parameters:general_vectors}"}

freebase_graph: {<<: *intermediate, dataset: {type: *tables, folder: "${_out}/freebase"}}

encyclopedias: {<<: *intermediate, dataset: {type: *tables, folder: "${_out}/encyclopedias"}}
encyclopedia_entities: {<<: *intermediate, dataset: {type: *tables, folder: "${_out}/alignment/entities"}}
english_side: {<<: *intermediate, dataset: {type: *tables, folder: "${_out}/alignment/english"}}
chinese_side: {<<: *intermediate, dataset: {type: *tables, folder: "${_out}/alignment/chinese"}}
entity_alignment: {<<: *intermediate, dataset: {type: *tables, folder: "${_out}/alignment/cross_lingual"}}
merged_graph: {<<: *intermediate, dataset: {type: *tables, folder: "${_out}/bilingual"}}

corpus: {<<: *intermediate, dataset: {type: *tables, folder: "${_out}/corpus"}}
passage_index:
  <<: *intermediate
  dataset:
    type: factpath.datasets.PassageIndexDataset
    folder: ${_out}/passages
    credentials: search_server

sentences:
  type: factpath.datasets.OptionalDataset
  dataset: {type: *tables, folder: "${_out}/mentions"}
  metadata: &model_input_layer {kedro-viz: {layer: model_input}}
labelled_pairs:
  type: factpath.datasets.OptionalDataset
  dataset: {type: *tables, folder: "${_out}/labelled"}
  metadata: *model_input_layer
nyt10_files:
  type: factpath.datasets.OptionalDataset
  dataset: {type: factpath.datasets.LinesDataset, folder: "${_out}/nyt10"}
  metadata: *model_input_layer

bags: *in_memory
joint_seeds_by_model: *in_memory
"joint.{model}.model": &trained_model {<<: *in_memory, metadata: {kedro-viz: {layer: models}}}
relation_extractor: *trained_model
joint_vectors:
  <<: *models
  dataset: {type: pandas.ParquetDataset, filepath: "${_out}/joint_vectors.parquet"}

"joint.{model}.history":
  <<: *model_output
  dataset: {type: pandas.ParquetDataset, filepath: "${_out}/joint/{model}_history.parquet"}
"joint.{model}.scores":
  <<: *model_output
  dataset: {type: pandas.ParquetDataset, filepath: "${_out}/joint/{model}_scores.parquet"}
"joint.{model}.precision_recall":
  <<: *model_output
  dataset: {type: pandas.ParquetDataset, filepath: "${_out}/joint/{model}_precision_recall.parquet"}
extracted_facts:
  <<: *model_output
  dataset: {type: factpath.datasets.SpreadsheetDataset, path: "${_out}/extracted_facts.csv"}

bilingual_table:
  <<: *reporting
  dataset: {type: factpath.datasets.SpreadsheetDataset, path: "${_out}/alignment/source_counts.csv"}
joint_table:
  <<: *reporting
  dataset: {type: factpath.datasets.SpreadsheetDataset, path: "${_out}/joint/results.csv"}
bilingual_chart:
  <<: *reporting
  dataset: {type: matplotlib.MatplotlibDataset, filepath: "${_out}/charts/bilingual.png"}
joint_chart:
  <<: *reporting
  dataset: {type: matplotlib.MatplotlibDataset, filepath: "${_out}/charts/joint.png"}

# Each dataset owns the keys of metrics.json that start with one of its `prefixes`.
_metrics: &metrics {type: factpath.datasets.MetricsDataset, path: "${_out}/metrics.json"}
freebase_metrics: {<<: *reporting, dataset: {<<: *metrics, prefixes: [freebase.]}}
bilingual_metrics: {<<: *reporting, dataset: {<<: *metrics, prefixes: [encyclopedias., bilingual.]}}
corpus_metrics: {<<: *reporting, dataset: {<<: *metrics, prefixes: [corpus.]}}
nyt_metrics: {<<: *reporting, dataset: {<<: *metrics, prefixes: [nyt.]}}
joint_metrics:
  <<: *reporting
  dataset: {<<: *metrics, prefixes: [jointnre., text_only., bags.], fingerprint: bags.fingerprint}
