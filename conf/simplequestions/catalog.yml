# SimpleQuestions (Bordes, Usunier, Chopra and Weston, 2015). It includes its relations, so there is no graph to split.
question_files:
  type: factpath.datasets.SimpleQuestionsDataset
  folder: questions/simplequestions
  metadata: {kedro-viz: {layer: raw}}

graph_files: {type: factpath.datasets.SourcesDataset, paths: null, graph: null, name: facts, metadata: {kedro-viz: {layer: raw}}}
graph_summary: {type: MemoryDataset, metadata: {kedro-viz: {layer: intermediate}}}
split_table: {type: MemoryDataset, metadata: {kedro-viz: {layer: intermediate}}}
