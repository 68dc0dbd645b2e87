"""The pipelines that compare models, one for each family."""

from factpath.pipelines.comparison.pipeline import create_context_pipeline, create_pipelines

__all__ = ["create_context_pipeline", "create_pipelines"]
