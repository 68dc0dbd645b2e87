# Questions. docs/questions.md describes the models and the protocol.

adapters:               # HR-BiLSTM and the adapter variants
  dimensions: 128       # of factorized pretrained vectors; other vectors keep their own size
  hidden: 96            # LSTM units per direction
  batch: 256
  negatives: 256
  negatives_from: all   # `all` relations, or only the `seen` ones
  learning_rate: 0.005
  adapter_rate: 0.001
  dropout: 0.1
  schedule: {epochs: 16, patience: 4, min_gain: 0.002}   # early stopping on accuracy over seen validation questions

detector:               # the default detector of the `questions` pipeline
  encoder: null         # also for `ask`: a sentence-transformers model or directory; null chooses by the graph's names
  folds: 3              # cross-fitting folds, each of which holds out some relations and questions
  rehearsed: 20000      # maximum number of held-out questions per fold
  combiner: {trees: 150, leaves: 24, learning_rate: 0.08}
  schedule: {epochs: 4, patience: 1, min_gain: 0}       # it has no validation, so all epochs run

general_vectors: null   # Parquet of kind, id and vector; null uses the `joint` pipeline's, or without text a factorization

balance:                # the protocol of the `questions` pipeline
  draws: 10             # unless `seeds` is set
  curve: [10, 30, 60, 100]   # percentages of the training relations; [] omits the learning curve
  curve_questions: 60000
