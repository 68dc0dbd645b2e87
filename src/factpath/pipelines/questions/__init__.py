"""The `questions` pipeline."""

from factpath.pipelines.questions.pipeline import create_pipeline

__all__ = ["create_pipeline"]
