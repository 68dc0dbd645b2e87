# The default input and output of a run. --params and a benchmark's environment override them.
graph: data/01_raw/sample
text: null
out: data/08_reporting/latest
benchmark: null
published: null   # published metrics to show on the results page, by protocol, model and metric
