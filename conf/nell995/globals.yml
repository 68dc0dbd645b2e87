graph: null
out: data/08_reporting/nell995
benchmark: nell995
published:   # Chen, Xie, Chen and Liu (2021), tables 2 and 5
  task:
    distmult: {map: 0.649, mrr: 0.860, hits_at_1: 0.752, hits_at_3: 0.865}
    deeppath: {map: 0.811, mrr: 0.852, hits_at_1: 0.808, hits_at_3: 0.884}
    single_model: {map: 0.827, mrr: 0.833, hits_at_1: 0.765, hits_at_3: 0.903}
    att_model_type: {map: 0.838, mrr: 0.847, hits_at_1: 0.783, hits_at_3: 0.905}
    conve: {map: 0.812, mrr: 0.862, hits_at_1: 0.826, hits_at_3: 0.919}
    mwalk: {map: 0.829, mrr: 0.848, hits_at_1: 0.834, hits_at_3: 0.910}
    pkicla: {map: 0.846, mrr: 0.859, hits_at_1: 0.829, hits_at_3: 0.941}
    pkicla_coverage_30: {map: 0.842, mrr: 0.855, hits_at_1: 0.824, hits_at_3: 0.936}
    pkicla_coverage_70: {map: 0.845, mrr: 0.861, hits_at_1: 0.825, hits_at_3: 0.939}
    pkicla_length_3: {map: 0.833, mrr: 0.842, hits_at_1: 0.817, hits_at_3: 0.926}
    pkicla_peephole: {map: 0.841, mrr: 0.857, hits_at_1: 0.827, hits_at_3: 0.937}
    pkicla_gru: {map: 0.845, mrr: 0.852, hits_at_1: 0.828, hits_at_3: 0.941}
