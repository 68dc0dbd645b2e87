"""The `graph` pipeline."""

from factpath.pipelines.graph.pipeline import create_pipeline

__all__ = ["create_pipeline"]
