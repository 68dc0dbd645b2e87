"""Align text with the graph: link its mentions, and label their pairs by distant supervision."""

from kedro.pipeline import Node, Pipeline

from factpath.pipelines.nyt import nodes


def create_linking_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                func=nodes.link_mentions,
                inputs={"corpus": "corpus", "splits": "splits", "options": "params:mentions"},
                outputs="sentences",
                name="link_mentions",
            ),
        ],
        namespace="nyt",
        prefix_datasets_with_namespace=False,
    )


def create_pipeline() -> Pipeline:
    return create_linking_pipeline() + Pipeline(
        [
            Node(
                func=nodes.label_pairs,
                inputs={"sentences": "sentences", "splits": "splits"},
                outputs="labelled_pairs",
                name="label_pairs",
            ),
            Node(
                func=nodes.export_nyt10_files,
                inputs={"pairs": "labelled_pairs"},
                outputs="nyt10_files",
                name="export_nyt10_files",
            ),
            Node(
                func=nodes.count_pairs,
                inputs={"sentences": "sentences", "pairs": "labelled_pairs"},
                outputs="nyt_metrics",
                name="count_pairs",
            ),
        ],
        namespace="nyt",
        prefix_datasets_with_namespace=False,
    )
