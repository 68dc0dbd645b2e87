graph: null
out: data/08_reporting/wn18rr
benchmark: wn18rr
