graph: null
out: data/08_reporting/umls
benchmark: umls
