# How facts are held out if the input has no splits.
split:
  share: 0.1    # fraction of the target relations' facts for validation, and the same fraction for testing
  most: 20000   # maximum facts in each of the two; a larger graph holds out a smaller fraction

# Tasks, if the input has no labelled pairs.
tasks:
  relations: 10     # the largest, unless `relation` names some
  facts: 500        # maximum positive pairs in each split of a task
  negatives: 10     # negative pairs sampled per positive pair

# Relations held out for the few-shot models, if the input specifies none.
episodes:
  relations: 40     # maximum per split
  facts: 100        # maximum per relation
