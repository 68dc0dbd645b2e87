"""Change a finished run's facts, and refresh its lists and its report without training."""

from factpath.pipelines.update.pipeline import create_pipeline

__all__ = ["create_pipeline"]
