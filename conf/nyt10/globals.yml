graph: null
out: data/08_reporting/nyt10
benchmark: nyt10
pipelines: [nyt, passages, joint]
