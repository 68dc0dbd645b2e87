"""Write report.html, and record the missing facts for the next run's report."""

from kedro.pipeline import Node, Pipeline

from factpath.pipelines.report import nodes


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                func=nodes.write_report,
                inputs={
                    "model": "model",
                    "verdicts": "verdicts",
                    "previous_history": "previous_history",
                    "graph_summary": "graph_summary",
                    "metrics": "metrics",
                    "metrics_by_relation": "metrics_by_relation",
                    "reliability": "reliability",
                    "missing_facts": "missing_facts",
                    "suspect_facts": "suspect_facts",
                    "mirrors": "mirrors",
                    "conflicts": "conflicts",
                    "entailed_facts": "entailed_facts",
                    "duplicates": "duplicates",
                    "benchmark": "params:benchmark",
                    "graph": "params:graph",
                    "dump": "params:dump",
                    "encyclopedias": "params:encyclopedias",
                },
                outputs="report",
                name="write_report",
            ),
            Node(
                func=nodes.update_history,
                inputs={
                    "previous_history": "previous_history",
                    "missing_facts": "missing_facts",
                    "graph_summary": "graph_summary",
                },
                outputs="updated_history",
                name="update_history",
            ),
        ],
        namespace="report",
        prefix_datasets_with_namespace=False,
    )
