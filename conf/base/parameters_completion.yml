# The default model. A null is derived from the graph, as docs/model.md describes.
# A `schedule` stops after `epochs`, or once the last `patience` epochs have gained less than `min_gain`.

embedding:              # ComplEx
  dimensions: 128       # complex-valued
  learning_rate: 0.3
  n3: null              # weight of the N3 penalty
  relation_loss: null   # weight of relation prediction
  dropout: 0            # of the head's vector
  batch: null           # queries per step
  sample_above: 20000   # entities; a larger graph trains with a sampled softmax
  negatives: 2048       # entities drawn for each step of the sampled softmax
  schedule: {epochs: 40, patience: 3, min_gain: 0.002}   # of validation MRR
  most_edges: 30000000  # in all epochs together, two per fact, so that a large graph gets fewer epochs

described:              # an embedding computed from descriptions, where a fifth of the entities have one
  encoder: null         # a sentence-transformers model's name or directory; `auto` picks a MiniLM; null uses LSA
  dimensions: 384       # of latent semantic analysis (LSA), if there is no encoder
  hidden: 768
  learning_rate: 0.003
  edges: 200000         # per epoch, at most
  schedule: {epochs: 6, patience: 2, min_gain: 0.003}

rules:
  steps: null           # the longest rule, from 1 to 6
  facts: 200            # of each relation, whose paths propose its rules
  heads: 400            # of each relation, on which the proposed rules are evaluated
  keep: 150             # rules for each relation and direction

pkicla:
  dimensions: 32
  queries: 20000        # training queries
  learning_rate: 0.01
  schedule: {epochs: 5, patience: 1, min_gain: 0.002}    # of the loss on a tenth of its queries

messenger:              # the GNN. Each epoch holds out a twentieth of the facts, and predicts them.
  queries: 50000        # in all epochs together, at most; 0 disables the GNN
  epochs: 20
  most_edges: 12000000  # as for `embedding`
  learning_rate: 0.005

shortfall:              # the estimator of an entity's missing facts
  dimensions: 64
  schedule: {epochs: 10, patience: 1, min_gain: 0}       # it has no validation, so all epochs run

attributes:             # further columns of the node and fact files, and literal-valued relations
  enabled: true         # false gives the reranker none of their features; the model still stores them

shortlist:              # candidates per query; up to ten times as many where it has many known answers
  embedding: 80
  rules: 40
  described: 30

lessons:                # cross-fitting. Each round holds out training facts in place of the validation facts.
  facts: 40000          # held-out facts for the reranker, after which no further round runs
  newcomer_facts: 4000  # of those, for the inductive reranker, which scores entities unseen in training
  rounds: 4             # at most
  work: 350000          # rounds times the graph's size, at most, where an entity counts as four facts
  share: 0.1            # the fraction of training facts held out per round; down to half with few validation facts

combiner:               # the reranker
  trees: 600            # at most; 0 uses only the linear score
  leaves: 48            # at most
  learning_rate: 0.12
  random_splits: true   # extremely randomized trees, which overfit less but need more of them
  feature_fraction: 0.25   # that each tree may split on
  min_hessian: 3        # of a leaf
  l2_penalty: 30        # on a leaf's value

calibration:
  lacking: 0.1          # the assumed ratio of missing to known facts, at most
  queries: 4000         # on which discovery is simulated

discovery:
  facts: 1000           # the length of each list
  entailed: 100000      # the length of entailed.csv
  queries: 10000        # whose answers are considered

suspects:               # error detection: facts that the rest of the graph contradicts
  folds: 3
  dimensions: 32        # of each fold's embedding, at most
  epochs: 6
  most_edges: 6000000   # as for `embedding`
  wrong: 0.02           # the assumed fraction of incorrect facts
  facts: 1000           # the length of the list

duplicates:             # pairs of entities that probably denote the same thing
  min_probability: 0.7  # of a listed pair

examples:               # the default few-shot model, trained on episodes that treat the graph's relations as new
  relations: 60         # at most
  facts: 200            # per relation, at most
  episodes: 240         # in total, each with a support set and 12 queries
  combiner: {trees: 120, leaves: 12, learning_rate: 0.08}
