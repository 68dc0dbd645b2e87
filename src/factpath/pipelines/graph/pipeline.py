"""Read, validate and split a graph."""

from kedro.pipeline import Node, Pipeline

from factpath.pipelines.graph import nodes


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                func=nodes.select_graph_source,
                inputs={
                    "files": "graph_files",
                    "freebase_graph": "freebase_graph",
                    "merged_graph": "merged_graph",
                    "dump": "params:dump",
                    "encyclopedias": "params:encyclopedias",
                },
                outputs="input_graph",
                name="select_graph_source",
            ),
            Node(
                func=nodes.cover_verdicts,
                inputs={"files": "input_graph", "verdicts": "verdicts", "schema_file": "schema_file"},
                outputs="covered_verdicts",
                name="cover_verdicts",
            ),
            Node(
                func=nodes.apply_verdicts,
                inputs={"files": "input_graph", "verdicts": "covered_verdicts"},
                outputs="reviewed_graph",
                name="apply_verdicts",
            ),
            Node(
                func=nodes.split_facts,
                inputs={
                    "files": "reviewed_graph",
                    "verdicts": "verdicts",
                    "requested_relations": "params:relation",
                    "options": "params:split",
                    "seed": "params:seed",
                },
                outputs=["splits", "graph_summary"],
                name="split_facts",
            ),
            Node(func=nodes.export_splits, inputs={"splits": "splits"}, outputs="split_table", name="export_splits"),
        ],
        namespace="graph",
        prefix_datasets_with_namespace=False,
    )
