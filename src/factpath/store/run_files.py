"""The files that belong to a finished run, as opposed to those that a user keeps in its directory."""

from pathlib import Path

from factpath.core.atomic import PRIVATE_DIRECTORY
from factpath.store import verdicts

TRACKING_ENTRIES = ("mlflow.db", "mlflow-artifacts")
RUN_ENTRIES = (
    PRIVATE_DIRECTORY, verdicts.VERDICTS_FILENAME, *TRACKING_ENTRIES,
    "alignment", "bilingual", "charts", "conflicts.csv", "corpus", "embeddings", "encyclopedias", "episodes.parquet",
    "extracted_facts.csv", "freebase", "graph.json", "joint", "joint_vectors.parquet", "labelled", "mentions",
    "metrics.json", "metrics_by_relation.csv", "mirrors.csv", "missing_facts.csv", "model", "nyt10", "pairs.parquet",
    "passages", "ranks.parquet", "reliability.csv", "report.html", "results", "splits.parquet", "summaries",
    "duplicates.csv", "embedding_models", "entailed.csv", "schema.yml", "suspect_facts.csv", "suspicions.parquet",
)  # fmt: skip


def list_run_files(run_directory: Path) -> list[Path]:
    """Return the paths that a run may have written. A standalone model directory is returned as a whole."""
    if (run_directory / "manifest.json").is_file():
        return [run_directory]
    return [run_directory / name for name in RUN_ENTRIES]
