# Progress goes to standard error, and results to standard output. Set `kedro` to INFO to see every load and save.
version: 1
disable_existing_loggers: false
formatters:
  short:
    format: "%(asctime)s %(message)s"
    datefmt: "%H:%M:%S"
handlers:
  console:
    class: logging.StreamHandler
    formatter: short
    stream: ext://sys.stderr
loggers:
  factpath:
    level: INFO
  kedro:
    level: WARNING
  # It advises resuming with --from-nodes, but running the same command again is what resumes.
  kedro.runner:
    level: ERROR
root:
  handlers: [console]
