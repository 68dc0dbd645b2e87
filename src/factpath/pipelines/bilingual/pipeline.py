"""Read Wikipedia and Baidu Baike, align their entities, and merge them into one graph and one corpus."""

from kedro.pipeline import Node, Pipeline

from factpath.pipelines.bilingual import nodes


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                func=nodes.read_encyclopedias,
                inputs={"files": "encyclopedia_files"},
                outputs="encyclopedias",
                name="read_encyclopedias",
            ),
            Node(
                func=nodes.index_entities,
                inputs={"corpus": "encyclopedias"},
                outputs="encyclopedia_entities",
                name="index_entities",
            ),
            Node(
                func=nodes.build_english_side,
                inputs={
                    "entities": "encyclopedia_entities",
                    "context": "training_context",
                    "options": "params:bilingual",
                },
                outputs="english_side",
                name="build_english_side",
            ),
            Node(
                func=nodes.build_chinese_side,
                inputs={
                    "entities": "encyclopedia_entities",
                    "context": "training_context",
                    "options": "params:bilingual",
                },
                outputs="chinese_side",
                name="build_chinese_side",
            ),
            Node(
                func=nodes.align_sides,
                inputs={
                    "entities": "encyclopedia_entities",
                    "english_side": "english_side",
                    "chinese_side": "chinese_side",
                    "context": "training_context",
                    "options": "params:bilingual",
                },
                outputs="entity_alignment",
                name="align_sides",
            ),
            Node(
                func=nodes.merge_encyclopedias,
                inputs={
                    "corpus": "encyclopedias",
                    "entities": "encyclopedia_entities",
                    "alignment": "entity_alignment",
                },
                outputs="merged_graph",
                name="merge_encyclopedias",
            ),
            Node(
                func=nodes.report_alignment,
                inputs={"corpus": "encyclopedias", "merged_graph": "merged_graph"},
                outputs=["bilingual_metrics", "bilingual_table", "bilingual_chart"],
                name="report_alignment",
            ),
        ],
        namespace="bilingual",
        prefix_datasets_with_namespace=False,
    )
