"""The catalog follows the parameters, wherever they are set."""

import pytest

from factpath.pipelines.config import PresetConfigLoader


@pytest.mark.parametrize(
    ("runtime_params", "expected_nodes"),
    [({}, ["a.csv", "b.csv"]), ({"nodes": ["c.csv"]}, ["c.csv"]), ({"nodes": [r"\${x}.csv"]}, ["${x}.csv"])],
)
def test_input_files_come_from_local_parameters_unless_params_override_them(project, runtime_params, expected_nodes):
    (project / "conf/local").mkdir(exist_ok=True)
    (project / "conf/local/parameters.yml").write_text("nodes: [a.csv, b.csv]\nout: elsewhere\n")
    loader = PresetConfigLoader(
        str(project / "conf"), base_env="base", default_run_env="local", runtime_params=runtime_params
    )
    catalog = loader["catalog"]
    assert catalog["graph_files"]["nodes"] == expected_nodes
    assert catalog["graph_summary"]["filepath"] == "elsewhere/graph.json"
