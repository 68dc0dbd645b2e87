"""The `completion` pipeline."""

from factpath.pipelines.completion.pipeline import create_pipeline

__all__ = ["create_pipeline"]
