"""The nodes that belong to each model, which determine the parameters and duration of its MLflow child run."""

from collections.abc import Iterable
from typing import NamedTuple

from kedro.pipeline import Node

from factpath.completion.evaluation import DEFAULT_MODEL_NAME

_PARAMETER_PREFIX = "params:"
_COMPONENT_SUFFIX = "_part"  # of a component of the default model, such as `complex_part`
# These select the models and seeds of a whole run.
_SELECTION_PARAMETERS = ("model", "seeds")


class NodeTiming(NamedTuple):
    start_time: float  # seconds since the epoch
    seconds: float


def get_family(node: Node) -> str:
    """Return the node's top-level namespace. The default model's nodes in other namespaces join its own family."""
    components = (node.namespace or "").split(".")
    return DEFAULT_MODEL_NAME if DEFAULT_MODEL_NAME in components else components[0]


class ModelNodes:
    """A model's nodes are those in the namespace `FAMILY.MODEL`. The default model's are all those of its family."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = list(nodes)
        self.timings: dict[str, NodeTiming] = {}  # by node name; a skipped node has none

    def find_namespace(self, model_name: str, producer: Node, *, is_only_model: bool) -> str | None:
        """Return the namespace of a model that an output of `producer` names, or None if the model has no nodes.

        A model that has no namespace of its name, such as a user's class or a tuning trial, belongs to the namespace
        of `producer` if that is an `evaluate_model` node or if the output names no other model.
        """
        family = get_family(producer)
        if model_name == DEFAULT_MODEL_NAME == family:
            return family
        for name in (model_name, model_name.removesuffix(_COMPONENT_SUFFIX)):
            if self._select_nodes(f"{family}.{name}"):
                return f"{family}.{name}"
        if producer.namespace == DEFAULT_MODEL_NAME:  # a baseline that is computed within the evaluation
            return None
        if is_only_model or producer.name.endswith(".evaluate_model"):
            return producer.namespace
        return None

    def select_parameters(self, namespace: str | None, parameters: dict[str, str]) -> dict[str, str]:
        """Return those of the flat `parameters` that the nodes in `namespace` read."""
        inputs = {name for node in self._select_nodes(namespace) for name in node.inputs}
        groups = {name.removeprefix(_PARAMETER_PREFIX) for name in inputs if name.startswith(_PARAMETER_PREFIX)}
        prefixes = tuple(f"{group}." for group in groups.difference(_SELECTION_PARAMETERS))
        return {key: value for key, value in parameters.items() if f"{key}.".startswith(prefixes)}

    def get_timings(self, namespace: str | None) -> list[NodeTiming]:
        """Return the timings of the nodes in `namespace` that have run."""
        return [self.timings[node.name] for node in self._select_nodes(namespace) if node.name in self.timings]

    def _select_nodes(self, namespace: str | None) -> list[Node]:
        return [node for node in self.nodes if namespace and node.name.startswith(f"{namespace}.")]
