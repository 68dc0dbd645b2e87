"""The `report` pipeline, which ends the `completion` pipeline."""

from factpath.pipelines.report.pipeline import create_pipeline

__all__ = ["create_pipeline"]
