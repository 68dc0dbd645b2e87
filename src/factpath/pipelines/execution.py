"""Checks of Kedro's runner and slicing options, before any node runs."""

from typing import Any

from kedro.framework.project import pipelines
from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline

from factpath.core.errors import FactpathError


def check_runner(run_params: dict[str, Any]) -> None:
    """Raise FactpathError unless `runner` is SequentialRunner and `only_missing_outputs` is off."""
    if (runner := run_params["runner"]) != "SequentialRunner":
        raise FactpathError(
            f"--runner {runner} is not supported: concurrent nodes would share one staging directory and the thread "
            "limits of torch and BLAS, which affect the results. Omit --runner: nodes use all cores themselves. "
            "To use several machines, pass --params scheduler=ADDRESS."
        )
    if run_params["only_missing_outputs"]:
        raise FactpathError(
            "--only-missing-outputs is not supported: an existing output may come from other inputs or parameters. "
            "Omit it: a rerun reuses every checkpoint and table that is up to date."
        )


def check_slice_inputs(run_params: dict[str, Any], pipeline: Pipeline, catalog: CatalogProtocol) -> None:
    """Raise FactpathError if `pipeline` reads a dataset that is not on disk and whose node was not selected."""
    nodes = (node for name in run_params["pipeline_names"] or ["__default__"] for node in pipelines[name].nodes)
    producers = {output: node.name for node in nodes for output in node.outputs}
    missing = sorted(name for name in pipeline.inputs() & producers.keys() if not catalog.exists(name))
    if missing:
        node_names = ",".join(sorted({producers[name] for name in missing}))
        raise FactpathError(
            f"The selected nodes read datasets that are not on disk: {', '.join(missing)}. "
            f"Also select the nodes that produce them ({node_names}), or use --to-nodes or --to-outputs, "
            "which include all upstream nodes. To resume a run, repeat its command."
        )
