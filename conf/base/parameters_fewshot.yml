# The `fewshot` pipeline. The default few-shot model's parameters are `examples`, in parameters_completion.yml.

fewshot:
  shots: [1, 5]         # examples of each new relation
  embedding:            # TransE and DistMult, on the background graph
    dimensions: 100
    learning_rate: 0.2
    n3: 0.01
    relation_loss: 0
    dropout: 0
    batch: null
    sample_above: 5000
    negatives: 2048
    schedule: {epochs: 10, patience: 1, min_gain: 0}       # nothing is held out, so all epochs run
  matcher:              # PKICLA and GMatching
    dimensions: 32
    learning_rate: 0.003
    schedule: {epochs: 20, patience: 5, min_gain: 0.002}   # early stopping on validation MRR; an epoch is 200 episodes
  rehearsed:            # extra training tasks for the matchers, from a benchmark's background relations
    relations: 150
    facts: 50
