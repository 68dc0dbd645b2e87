"""The `passages` pipeline."""

from factpath.pipelines.passages.pipeline import create_corpus_pipeline, create_pipeline

__all__ = ["create_corpus_pipeline", "create_pipeline"]
