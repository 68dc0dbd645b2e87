graph: null
out: data/08_reporting/codex_s
benchmark: codex_s
