# The `embeddings` pipeline. parameters_completion.yml explains the parameters, under `embedding`.
# Early stopping uses validation MRR, or validation MAP if a benchmark provides labelled pairs.

embeddings:
  own: &defaults        # for a model specified by import path; the other models inherit these values
    dimensions: 128
    learning_rate: 0.3
    n3: null
    relation_loss: 0
    dropout: 0
    batch: null
    sample_above: 5000
    negatives: 2048
    schedule: {epochs: 30, patience: 3, min_gain: 0.001}
  transe: {<<: *defaults, learning_rate: 0.2, n3: 0.002}
  distmult: {<<: *defaults, dimensions: 512}
  complex: {<<: *defaults, relation_loss: null}
  conve: {<<: *defaults, learning_rate: 0.1, n3: 0, dropout: 0.3}
  ggat:                   # initialized from `transe`
    dimensions: 64
    neighbours: 20        # triples that an entity attends to
    filters: 8
    negatives: 4
    learning_rate: 0.003
    encoder_epochs: 10    # each is ten full-graph gradient steps
    schedule: {epochs: 12, patience: 2, min_gain: 0.001}   # of the decoder
