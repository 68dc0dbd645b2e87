"""The `bilingual` pipeline."""

from factpath.pipelines.bilingual.pipeline import create_pipeline

__all__ = ["create_pipeline"]
