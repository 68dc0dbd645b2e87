"""Each family's pipeline: prepare the data, train and evaluate each model, and report."""

from kedro.pipeline import Node, Pipeline

from factpath.comparison import completion, embeddings, fewshot, tuning
from factpath.comparison.family import Family
from factpath.comparison.selection import CUSTOM_MODELS
from factpath.pipelines.comparison import nodes
from factpath.pipelines.comparison.model_nodes import create_model_nodes, create_selection_node
from factpath.pipelines.comparison.reporting import create_report_node

_SHARED_DATASETS = {"tasks": "ranking_tasks", "metapaths": "task_metapaths"}


def create_context_pipeline() -> Pipeline:
    node = Node(
        func=nodes.create_training_context,
        inputs={"checkpoint_directory": "checkpoints", "hardware_options": "params:hardware", "seed": "params:seed"},
        outputs="training_context",
        name="create_training_context",
        namespace="training",
    )
    return Pipeline([node])


def create_pipelines() -> dict[str, Pipeline]:
    """Return the pipelines by name. `completion` holds only the task ranking of the default model."""
    task_nodes = _create_task_nodes()
    family_nodes = {family.name: task_nodes + _create_family_nodes(family) for family in nodes.TASK_FAMILIES}
    family_nodes["embeddings"].append(_create_vector_export_node())
    family_nodes["tuning"] = task_nodes + _create_tuning_nodes()
    family_nodes["fewshot"] = _create_fewshot_nodes()
    family_nodes["completion"] = _create_task_ranking_nodes()
    common_nodes = [*create_context_pipeline().nodes, _create_experiment_node()]
    return {name: Pipeline(common_nodes + extra_nodes) for name, extra_nodes in family_nodes.items()}


def _create_experiment_node() -> Node:
    return Node(
        func=nodes.create_experiment_data,
        inputs={
            "files": "reviewed_graph",
            "splits": "splits",
            "task_options": "params:tasks",
            "metapath_options": "params:routes",
            "episode_options": "params:episodes",
            "seed": "params:seed",
        },
        outputs="experiment_data",
        name="create_experiment_data",
        namespace="experiment",
    )


def _create_task_nodes() -> list[Node]:
    """Create the nodes whose tasks and metapaths all families with task ranking share."""
    return [
        Node(
            func=nodes.build_tasks,
            inputs={"data": "experiment_data", "requested_models": "params:model"},
            outputs="ranking_tasks",
            name="build_tasks",
            namespace="experiment",
        ),
        Node(
            func=nodes.find_metapaths,
            inputs={"data": "experiment_data", "tasks": "ranking_tasks", "context": "training_context"},
            outputs="task_metapaths",
            name="find_metapaths",
            namespace="experiment",
        ),
        Node(
            func=nodes.export_pairs,
            inputs={"tasks": "ranking_tasks"},
            outputs="pair_table",
            name="export_pairs",
            namespace="experiment",
        ),
    ]


def _create_family_nodes(family: Family) -> list[Node]:
    return [create_selection_node(family), *create_model_nodes(family, _SHARED_DATASETS)]


def _create_vector_export_node() -> Node:
    trained_models = {name: f"embeddings.{name}.trained_models" for name in [*embeddings.MODEL_REGISTRY, CUSTOM_MODELS]}
    return Node(
        func=nodes.export_embeddings,
        inputs={"data": "experiment_data", "selection": "embeddings.model_selection", **trained_models},
        outputs=["vectors", "embedding_models"],
        name="export_vectors",
        namespace="embeddings",
    )


def _create_tuning_nodes() -> list[Node]:
    namespace = f"tuning.{tuning.MODEL_NAME}"
    common_inputs = {"data": "experiment_data", "tasks": "ranking_tasks", "context": "training_context"}
    return [
        Node(
            func=nodes.search_hyperparameters,
            inputs={
                **common_inputs,
                "metapaths": "task_metapaths",
                "requested_models": "params:model",
                "options": "params:paths",
                "tuning_options": "params:tuning",
            },
            outputs=f"{namespace}.trained_models",
            name="train_model",
            namespace=namespace,
        ),
        Node(
            func=nodes.evaluate_search,
            inputs={**common_inputs, "search": f"{namespace}.trained_models"},
            outputs=f"{namespace}.model_results",
            name="evaluate_model",
            namespace=namespace,
        ),
        create_report_node("tuning", [tuning.MODEL_NAME]),
    ]


def _create_fewshot_nodes() -> list[Node]:
    return [
        create_selection_node(fewshot.FAMILY),
        Node(
            func=nodes.build_episodes,
            inputs={"data": "experiment_data", "selection": "fewshot.model_selection"},
            outputs="fewshot_episodes",
            name="build_episodes",
            namespace="fewshot",
        ),
        Node(
            func=nodes.export_episodes,
            inputs={"episodes": "fewshot_episodes"},
            outputs="episode_table",
            name="export_episodes",
            namespace="fewshot",
        ),
        *create_model_nodes(fewshot.FAMILY, {"episodes": "fewshot_episodes"}),
    ]


def _create_task_ranking_nodes() -> list[Node]:
    """Create the default model's task ranking. It has its own tasks, since it must not sample any from a graph."""
    namespace = completion.FAMILY.name
    selection = f"{namespace}.model_selection"
    return [
        Node(
            func=nodes.select_default_model,
            inputs={"data": "experiment_data"},
            outputs=selection,
            name="select_models",
            namespace=namespace,
        ),
        Node(
            func=nodes.build_benchmark_tasks,
            inputs={"data": "experiment_data", "selection": selection},
            outputs="benchmark_tasks",
            name="build_tasks",
            namespace=namespace,
        ),
        Node(
            func=nodes.find_metapaths,
            inputs={"data": "experiment_data", "tasks": "benchmark_tasks", "context": "training_context"},
            outputs="benchmark_metapaths",
            name="find_metapaths",
            namespace=namespace,
        ),
        *create_model_nodes(completion.FAMILY, {"tasks": "benchmark_tasks", "metapaths": "benchmark_metapaths"}),
    ]
