"""The Kedro pipelines, their parameters and their hooks."""
