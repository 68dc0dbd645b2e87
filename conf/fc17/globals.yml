graph: null
out: data/08_reporting/fc17
benchmark: fc17
pipelines: [pkicla, ablations, tuning]   # it holds paths, and no graph
published:   # Chen, Xie, Chen and Liu (2021), table 3
  task:
    att_model_type: {mrr: 0.243, hits_at_1: 0.114, hits_at_3: 0.154}
    pkicla: {mrr: 0.282, hits_at_1: 0.146, hits_at_3: 0.188}
