# The report, and its inputs that persist between runs in the output directory.

_report_out: ${parameters:out}

verdicts:
  type: factpath.datasets.report.VerdictsDataset
  path: ${_report_out}/verdicts.sqlite
  metadata: {kedro-viz: {layer: raw}}

# One directory under two names, because a node cannot write a dataset that it reads.
previous_history: &history
  type: factpath.datasets.report.HistoryDataset
  folder: ${_report_out}/.factpath/history
  metadata: {kedro-viz: {layer: raw}}
updated_history:
  <<: *history
  metadata: {kedro-viz: {layer: reporting}}

report:
  type: text.TextDataset
  filepath: ${_report_out}/report.html
  fs_args:
    # No newline translation: the page's Content-Security-Policy holds the hashes of its script and style.
    open_args_save: {mode: w, encoding: utf-8, newline: ""}
    open_args_load: {mode: r, encoding: utf-8, newline: ""}
  metadata: {kedro-viz: {layer: reporting}}
