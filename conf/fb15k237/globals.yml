graph: null
out: data/08_reporting/fb15k237
benchmark: fb15k237
