"""The `nyt` pipeline."""

from factpath.pipelines.nyt.pipeline import create_linking_pipeline, create_pipeline

__all__ = ["create_linking_pipeline", "create_pipeline"]
