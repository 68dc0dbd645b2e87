# The `update` pipeline. Its `graph` is the directory of the run to update, and its outputs are those of a full run.

_update_out: ${parameters:out}
_update_in_memory: &in_memory {type: MemoryDataset, copy_mode: assign, metadata: {kedro-viz: {layer: intermediate}}}
_update_copy: &copy {type: factpath.datasets.update.CopyDataset, metadata: {kedro-viz: {layer: reporting}}}

previous_run:
  type: factpath.datasets.update.PreviousRunDataset
  path: ${parameters:graph}
  metadata: {kedro-viz: {layer: raw}}

fact_changes:
  type: factpath.datasets.update.FactChangesDataset
  add: ${parameters:add}
  remove: ${parameters:remove}
  nodes: ${parameters:nodes}
  encoding: ${parameters:encoding}
  columns: ${parameters:columns}
  metadata: {kedro-viz: {layer: raw}}

loaded_run: *in_memory
previous_verdicts: *in_memory
previous_run_history: *in_memory
previous_test_results: *in_memory
previous_relation_results: *in_memory
previous_reliability: *in_memory
listing_model: {<<: *in_memory, metadata: {kedro-viz: {layer: models}}}

copied_verdicts: {<<: *copy, folder: "${_update_out}/verdicts.sqlite"}
copied_test_results: {<<: *copy, folder: "${_update_out}/metrics.json"}
copied_relation_results: {<<: *copy, folder: "${_update_out}/metrics_by_relation.csv"}
copied_reliability: {<<: *copy, folder: "${_update_out}/reliability.csv"}
copied_ranks: {<<: *copy, folder: "${_update_out}/ranks.parquet"}
copied_charts: {<<: *copy, folder: "${_update_out}/charts"}
copied_passages: {<<: *copy, folder: "${_update_out}/passages"}
