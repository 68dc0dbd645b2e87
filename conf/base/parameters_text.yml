# The pipelines that build a graph and a corpus from dumps and text. docs/text.md and docs/search.md describe them.

freebase:               # the filters apply in this order
  collapse_mediators: true
  domains: null         # Freebase domains, such as [film, people], or Wikidata classes, such as Q5
  relations: null       # such as /film/film/directed_by or P57. With `domains`, a fact needs to pass only one of the two filters
  drop_inverses: false  # keep one relation of each inverse pair
  seeds: null           # entities whose neighborhood is kept
  hops: 2               # the maximum distance from `seeds`
  least_degree: 0       # the minimum number of facts per entity (k-core)
  languages: [en, zh]   # of names, aliases and descriptions; in order of precedence

mentions:
  en: null              # a trained spaCy pipeline for English, by name or path: en_core_web_sm
  zh: null              # the same for Chinese: zh_core_web_sm
  matcher: true         # also match the graph's names; always on for a language without a spaCy pipeline

bilingual:
  encoder: null         # a multilingual text encoder, such as sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  rounds: 5             # each round's matches are the anchors of the next
  least_probability: 0.5   # a match is accepted above this probability
  all_match: false      # true only if every entity is known to have a match

passages:
  backend: tantivy      # or elasticsearch or opensearch, whose address and password are in credentials.yml
  index: null           # the alias on a server; null derives it from the output directory's path
  encoder: null         # a multilingual text encoder enables cross-lingual search

joint:                  # JointNRE
  dimensions: 50        # of words, entities and relations
  filters: 230
  longest: 100          # the maximum number of tokens per sentence
  sentences: 8          # sampled per bag in each training step
  bags: 32              # the batch size of a text step
  facts: 2048           # the batch size of a graph step
  graph_steps: 10       # after each text step
  learning_rate: 0.003
  dropout: 0.5
  extracted: 1000       # the maximum number of rows in extracted_facts.csv
  schedule: {epochs: 30, patience: 4, min_gain: 0.002}   # early stopping on validation average precision
