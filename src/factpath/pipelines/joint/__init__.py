"""The `joint` pipeline."""

from factpath.pipelines.joint.pipeline import create_pipeline

__all__ = ["create_pipeline"]
