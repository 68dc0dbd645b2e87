"""Each notebook runs in a real kernel on the sample, with few epochs."""

import pytest
from graphs import FAST_PARAMS, PROJECT_ROOT

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

SINGLE_EPOCH_PARAMS = "tasks.relations=2,tasks.facts=60,paths.schedule.epochs=1," + ",".join(
    f"embeddings.{name}.schedule.epochs=1" for name in ("transe", "complex")
)
OWN_GRAPH_ASSERTIONS = """
import sys

import pyoxigraph

assert calibration["precision"].iloc[-1] > 0.6 > calibration["precision"].iloc[0]
store = pyoxigraph.Store()
store.update(export_path.read_text())
assert len(store) == top_facts["is_true"].sum() > 0
assert factpath.load(OUTPUT_DIRECTORY).missing_facts.equals(model.missing_facts)
assert not {"kedro", "mlflow"} & sys.modules.keys()  # so neither can have configured this process
"""
# Each notebook's `PARAMS`, and an assertion to run after its last cell.
NOTEBOOK_CASES = {
    "your_own_graph": (FAST_PARAMS, OWN_GRAPH_ASSERTIONS),
    "comparing_families": (
        SINGLE_EPOCH_PARAMS,
        "assert {'transe', 'complex', 'pkicla', 'single_model'} < set(map_by_model.index)",
    ),
}


@pytest.mark.parametrize("path", sorted(PROJECT_ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_has_no_stored_outputs_and_runs(path, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(path, 4)
    params, assertion = NOTEBOOK_CASES[path.stem]
    assert not any(cell.get("outputs") for cell in notebook.cells)
    (parameters_cell,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    parameters_cell.source += f"\nOUTPUT_DIRECTORY = {str(tmp_path / 'out')!r}\nPARAMS = {params!r}\nEFFORT = 'quick'"
    notebook.cells.append(nbformat.v4.new_code_cell(assertion))
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": path.parent}}).execute()
    assert "error" not in {output.output_type for cell in notebook.cells for output in cell.get("outputs", [])}
