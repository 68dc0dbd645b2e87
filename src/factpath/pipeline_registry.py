"""The project's pipelines. Each includes the upstream nodes that it needs."""

from functools import cache

from kedro.pipeline import Pipeline

from factpath.pipelines import (
    bilingual,
    comparison,
    completion,
    freebase,
    graph,
    joint,
    nyt,
    passages,
    questions,
    report,
    update,
)


def register_pipelines() -> dict[str, Pipeline]:
    return dict(_create_pipelines())


@cache
def _create_pipelines() -> dict[str, Pipeline]:
    """Cached, because Kedro calls `register_pipelines` again for each session and each selection of pipelines."""
    graph_pipeline = graph.create_pipeline()
    context_pipeline = comparison.create_context_pipeline()
    index_pipeline = passages.create_pipeline()
    alignment_pipeline = _merge_pipelines(graph_pipeline, passages.create_corpus_pipeline(), nyt.create_pipeline())
    pipelines = {
        "graph": graph_pipeline,
        "freebase": freebase.create_pipeline(),
        "nyt": alignment_pipeline,
        "bilingual": context_pipeline + bilingual.create_pipeline(),
        "passages": index_pipeline,
        "joint": _merge_pipelines(alignment_pipeline, context_pipeline, joint.create_pipeline()),
        **{family: graph_pipeline + pipeline for family, pipeline in comparison.create_pipelines().items()},
    }
    pipelines["questions"] = pipelines["joint"] + questions.create_pipeline()
    pipelines["completion"] = _merge_pipelines(
        pipelines["completion"],
        index_pipeline,
        nyt.create_linking_pipeline(),
        completion.create_pipeline(),
        report.create_pipeline(),
    )
    pipelines["all"] = _merge_pipelines(*pipelines.values())
    # `update` has the same outputs as `completion`, so it cannot be part of `all`.
    return {"__default__": pipelines["completion"], **pipelines, "update": update.create_pipeline()}


def _merge_pipelines(*pipelines: Pipeline) -> Pipeline:
    """Return the union of `pipelines`. Chained `+` would validate and sort the nodes once for each operand."""
    return Pipeline(list(dict.fromkeys(node for pipeline in pipelines for node in pipeline.nodes)))
