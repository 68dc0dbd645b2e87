# Parameter sets for `effort=NAME` and `preset=NAME`. Other `--params` override them.

efforts:
  quick:
    embedding: {dimensions: 64, sample_above: 4096, most_edges: 10000000, schedule: {epochs: 12, patience: 2, min_gain: 0.004}}
    described: {schedule: {epochs: 3}}
    rules: {facts: 100, heads: 200, keep: 100}
    pkicla: {queries: 8000, schedule: {epochs: 3}}
    messenger: {queries: 0}
    shortfall: {schedule: {epochs: 6}}
    discovery: {queries: 5000}
    lessons: {rounds: 0, newcomer_facts: 1500}
    combiner: {trees: 200, learning_rate: 0.24}
    suspects: {folds: 2, epochs: 3}
    examples: {episodes: 60}
  standard: {}
  best:
    embedding: {most_edges: 200000000}
    described: {encoder: auto, schedule: {epochs: 14}}
    messenger: {queries: 150000, epochs: 60, most_edges: 40000000}
    shortlist: {embedding: 120, rules: 60, described: 50}
    lessons: {facts: 50000, rounds: 12, work: 700000}
    combiner: {trees: 1200, learning_rate: 0.08}

presets:
  paper:                # the published sizes and rates, however slow. The losses stay those in each model's docstring.
    routes: {steps: 4, width: 10000, paths: 1000, shapes: 100}
    paths:              # the middle of the paper's search space, since it does not report the selected values
      threshold: 0.1
      paths: 100
      dimensions: 100
      filters: 50
      learning_rate: 0.0001
      l2: 0.001
      batch: 64
      pairs: null
      schedule: {epochs: 1000, patience: 10, min_gain: 0.01}
    embeddings:
      transe: {dimensions: 50, sample_above: 1000000000}
      distmult: {dimensions: 100, learning_rate: 0.1, sample_above: 1000000000}
      complex: {dimensions: 1000, learning_rate: 0.1, batch: 1000, sample_above: 1000000000}
      conve: {dimensions: 200, dropout: 0.2, batch: 128, sample_above: 1000000000, schedule: {epochs: 1000, patience: 10}}
      ggat: {dimensions: 200, neighbours: 1000000000, filters: 50, negatives: 40, learning_rate: 0.001, encoder_epochs: 300}
    walkers:
      deeppath: {dimensions: 512, learning_rate: 0.001, schedule: {epochs: 100, patience: 10}}
      mwalk: {steps: 8, dimensions: 64, learning_rate: 0.0005, rollouts: 32, width: 400, schedule: {epochs: 1000, patience: 10}}
      gmh: {steps: 6, width: 400, schedule: {epochs: 1000, patience: 10}}
    fewshot:
      embedding: {dimensions: 100}
      matcher: {dimensions: 100, learning_rate: 0.001, schedule: {epochs: 1000, patience: 10}}
    adapters:
      {dimensions: 300, hidden: 256, learning_rate: 0.001, adapter_rate: 0.0001, dropout: 0.2, schedule: {epochs: 100, patience: 10}}
