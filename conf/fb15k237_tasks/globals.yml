graph: null
out: data/08_reporting/fb15k237_tasks
benchmark: fb15k237_tasks
published:   # Chen, Xie, Chen and Liu (2021), table 2. Its G-GAT row is a full ranking that leaked, and is left out.
  task:
    distmult: {map: 0.532, mrr: 0.558, hits_at_1: 0.446, hits_at_3: 0.573}
    deeppath: {map: 0.553, mrr: 0.495, hits_at_1: 0.449, hits_at_3: 0.524}
    single_model: {map: 0.525, mrr: 0.512, hits_at_1: 0.496, hits_at_3: 0.557}
    att_model_type: {map: 0.558, mrr: 0.556, hits_at_1: 0.513, hits_at_3: 0.626}
    conve: {map: 0.536, mrr: 0.509, hits_at_1: 0.430, hits_at_3: 0.527}
    mwalk: {map: 0.532, mrr: 0.488, hits_at_1: 0.475, hits_at_3: 0.543}
    pkicla: {map: 0.564, mrr: 0.589, hits_at_1: 0.528, hits_at_3: 0.671}
