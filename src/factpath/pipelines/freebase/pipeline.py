"""Extract a subgraph from a Freebase or Wikidata dump."""

from kedro.pipeline import Node, Pipeline

from factpath.pipelines.freebase import nodes


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                func=nodes.extract_dump_subset,
                inputs={"dump": "dump_files", "scratch_directory": "checkpoints", "options": "params:freebase"},
                outputs="freebase_graph",
                name="extract_dump_subset",
            ),
            Node(
                func=nodes.count_subset_rows,
                inputs={"subset": "freebase_graph"},
                outputs="freebase_metrics",
                name="count_subset_rows",
            ),
        ],
        namespace="freebase",
        prefix_datasets_with_namespace=False,
    )
