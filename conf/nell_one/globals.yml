graph: null
out: data/08_reporting/nell_one
benchmark: nell_one
pipelines: [fewshot]   # it holds out whole relations
published:   # Chen, Xie, Chen and Liu (2021), table 4
  1_shot:
    transe: {mrr: 0.083, hits_at_1: 0.039, hits_at_5: 0.147}
    distmult: {mrr: 0.105, hits_at_1: 0.066, hits_at_5: 0.136}
    pkicla: {mrr: 0.178, hits_at_1: 0.108, hits_at_5: 0.197}
    gmatching_transe: {mrr: 0.161, hits_at_1: 0.129, hits_at_5: 0.210}
    gmatching_distmult: {mrr: 0.174, hits_at_1: 0.114, hits_at_5: 0.202}
    gmatching_pkicla: {mrr: 0.189, hits_at_1: 0.143, hits_at_5: 0.226}
