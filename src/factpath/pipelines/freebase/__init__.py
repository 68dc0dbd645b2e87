"""The `freebase` pipeline."""

from factpath.pipelines.freebase.pipeline import create_pipeline

__all__ = ["create_pipeline"]
