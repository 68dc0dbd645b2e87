# Parameters of every run. Override any of them with --params KEY=VALUE,... or in conf/local.

# A file of facts, or a directory of splits.
graph: ${globals:graph}
# A file of names and types, or a list of them. A graph's directory may contain one too, as `nodes`.
nodes: null
# A file of the relations' laws, such as an edited schema.yml. The laws of the relations that it omits are inferred.
schema: null
# Text about the graph: a file, a directory, or a list of them. null is the `text` in the graph's directory, and [] none.
text: ${globals:text}
# Labelled questions, which improve `ask`: a file or a list of them.
questions: null
# An RDF dump for the `freebase` pipeline, and pages for `bilingual`. If one is given, its result is the graph.
dump: null
encyclopedias: null
# For the `update` pipeline, whose `graph` is a finished run's directory: a file of facts to add, and one to remove.
add: null
remove: null
# The output directory.
out: ${globals:out}
# The encoding of the files, where no byte-order mark states it.
encoding: utf-8
# The head, relation and tail columns, by name or by number, if the header does not identify them.
columns: null
# Where `graph` is a database (a SQLAlchemy URL or a SQLite file) or a SPARQL endpoint.
source:
  query: null         # its text, or a .sql or .rq file
  timeout: 300        # seconds, for each page
  page_size: 100000   # rows
# The public benchmark that --env selects.
benchmark: ${globals:benchmark}
# The only pipelines that the benchmark supports, or null for all.
benchmark_pipelines: ${globals:pipelines,null}

# The relation to predict, or a list of them. null is all but those of measurements, dates and text.
relation: null
# The model of a family to run, or a list of them, by name or by import path. null is all.
model: null
# `paper` takes the published settings, from parameters_presets.yml.
preset: null
# The trade-off between time and quality: quick, standard or best. parameters_presets.yml says what each changes.
effort: standard
seed: 0
# For a comparison: how many seeds to train with, from `seed` on, or a list of them. The splits stay those of `seed`.
seeds: null       # one, and three for the ablations

hardware:
  device: auto      # cuda if available, else cpu
  precision: auto   # bfloat16 where the hardware has instructions for it, else float32

# The GiB that the main job may need, or it does not start. null is the machine's total memory.
memory: null

# The address of a Dask scheduler, such as tcp://10.0.0.5:8786, whose workers then do the partitioned work.
scheduler: null

tracking:
  uri: null         # any MLflow store; null is $MLFLOW_TRACKING_URI, or else mlflow.db in `folder`
  folder: .         # `factpath run` uses `out`
  experiment: factpath
  log_text: false   # true also logs passages: in the model, and cited in the result files
