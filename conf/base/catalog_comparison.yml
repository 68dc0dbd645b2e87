# The pipelines that compare models. Every family and model matches the dataset factories below.

_comparison_out: ${parameters:out}
_comparison_input: &model_input {type: MemoryDataset, copy_mode: assign, metadata: {kedro-viz: {layer: model_input}}}
_comparison_model: &model {<<: *model_input, metadata: {kedro-viz: {layer: models}}}
_comparison_output: &model_output {<<: *model_input, metadata: {kedro-viz: {layer: model_output}}}
_comparison_summary: &summary {type: factpath.datasets.OptionalDataset, metadata: {kedro-viz: {layer: reporting}}}

experiment_data: *model_input
ranking_tasks: *model_input
task_metapaths: *model_input
benchmark_tasks: *model_input
benchmark_metapaths: *model_input
fewshot_episodes: *model_input
question_set: *model_input
question_splits: *model_input
"{family}.model_selection": *model_input

pair_table:
  type: factpath.datasets.OptionalDataset
  dataset: {type: pandas.ParquetDataset, filepath: "${_comparison_out}/pairs.parquet"}
  metadata: {kedro-viz: {layer: model_input}}

episode_table:
  type: factpath.datasets.OptionalDataset
  dataset: {type: pandas.ParquetDataset, filepath: "${_comparison_out}/episodes.parquet"}
  metadata: {kedro-viz: {layer: model_input}}

pretrained_vectors: *model
zero_shot_detector: *model
"{family}.{model}.trained_models": *model
# Scores of the benchmark's pairs, computed from the default model's trained components and their histories.
task_ranking.completion.trained_models: *model_output

"{family}.{model}.model_results": *model_output

vectors:
  type: partitions.PartitionedDataset
  path: ${_comparison_out}/embeddings
  dataset: {type: pandas.ParquetDataset}
  filename_suffix: .parquet
  metadata: {kedro-viz: {layer: model_output}}

embedding_models:   # what `factpath.load(DIR, model=NAME)` reads
  type: factpath.datasets.directories.EmbeddingModelsDataset
  folder: ${_comparison_out}/embedding_models
  metadata: {kedro-viz: {layer: models}}

# Every family merges its results into one directory of tables and one page.
questions.results_page: &results_page   # no `folder`, since `general_vectors` may name a file in it
  type: factpath.datasets.ResultsDataset
  path: ${_comparison_out}/results
  metrics: ${_comparison_out}/metrics.json
  published: ${globals:published}
  metadata: {kedro-viz: {layer: reporting}}

task_ranking.results_page: *results_page

"{family}.results_page":
  <<: *results_page
  folder: ${_comparison_out}/embeddings   # vectors from other splits are removed from it

# The family's latest run only.
"{family}.summary_table":
  <<: *summary
  dataset: {type: pandas.ParquetDataset, filepath: "${_comparison_out}/summaries/{family}.parquet"}

"{family}.summary_json":
  <<: *summary
  dataset: {type: json.JSONDataset, filepath: "${_comparison_out}/summaries/{family}.json"}

"{family}.summary_chart":
  <<: *summary
  dataset: {type: matplotlib.MatplotlibDataset, filepath: "${_comparison_out}/charts/{family}.png"}
