# The `walkers` pipeline. DeepPath uses an embedding trained with `embeddings.transe`, and GMH with `embeddings.conve`.

walkers:
  own: &walker           # for an agent specified by import path; the other agents inherit these values
    steps: 3              # maximum walk length
    width: 64             # maximum number of actions at an entity
    dimensions: 32
    learning_rate: 0.01
    batch: 32             # positive pairs per gradient step
    rollouts: 8           # walks per pair; for M-Walk, simulations
    search: 32            # at inference: DeepPath's total walks, M-Walk's simulations per head, GMH's beam width
    schedule: {epochs: 10, patience: 3, min_gain: 0.002}   # early stopping on validation MAP; an epoch is 25 steps
  deeppath: {<<: *walker, steps: 4, dimensions: 128, learning_rate: 0.002, rollouts: 4, search: 3000}
  mwalk: {<<: *walker, search: 100}
  gmh: {<<: *walker, steps: 6}
