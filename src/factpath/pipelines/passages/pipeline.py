"""Split text into passages, and index them."""

from kedro.pipeline import Node, Pipeline

from factpath.pipelines.passages import nodes


def create_corpus_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                func=nodes.read_text_corpus,
                inputs={
                    "files": "text_files",
                    "merged_graph": "merged_graph",
                    "dump": "params:dump",
                    "encyclopedias": "params:encyclopedias",
                },
                outputs="corpus",
                name="read_text_corpus",
            ),
            Node(
                func=nodes.count_corpus_rows,
                inputs={"corpus": "corpus"},
                outputs="corpus_metrics",
                name="count_corpus_rows",
            ),
        ],
        namespace="passages",
        prefix_datasets_with_namespace=False,
    )


def create_pipeline() -> Pipeline:
    return create_corpus_pipeline() + Pipeline(
        [
            Node(
                func=nodes.index_passages,
                inputs={"corpus": "corpus", "options": "params:passages"},
                outputs="passage_index",
                name="index_passages",
            ),
        ],
        namespace="passages",
        prefix_datasets_with_namespace=False,
    )
