# The `pkicla`, `ablations` and `tuning` pipelines.

routes:                 # the path search that all models of a task share
  steps: 4              # maximum path length
  width: 1000           # partial paths kept at each step from either end
  paths: 60             # maximum number of paths for each pair and length
  shapes: 16            # maximum number of metapaths (distinct relation sequences) among them

paths:
  steps: null           # read only paths up to this length
  threshold: 0.1        # minimum probability of a metapath, relative to the best
  paths: 12             # maximum number of paths that a model reads for each pair
  type_coverage: 1      # the fraction of entities that keep their type; the others get an embedding of their own
  dimensions: 32        # k; the LSTM has half as many units per direction
  filters: 32
  learning_rate: 0.01
  l2: 0.00001
  batch: null           # null is a thirtieth of an epoch, from 16 to 512 pairs
  pairs: 5000           # training pairs per task, resampled for each epoch; null is all
  schedule: {epochs: 20, patience: 3, min_gain: 0.001}   # early stopping on validation MAP

tuning:
  trials: 12
  pool:                 # the paper's search space; any key of `paths` is allowed. The LSTM size follows from `dimensions`.
    batch: [64]
    learning_rate: [0.00001, 0.0001, 0.0005]
    dimensions: [50, 100, 200]
    filters: [50, 100]
    l2: [0, 0.001, 0.01, 0.1, 0.5]
