"""The default model as an MLflow model: a copy of its directory, with this module as the loader."""

import json
import re
import tempfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow import MlflowClient, pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model as ModelMetadata
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from factpath.completion.features.mentions import PASSAGES_FILE
from factpath.completion.uncalibrated import UNCALIBRATED_STATUS
from factpath.core.redaction import redact_url
from factpath.graph.graph import FACT_COLUMNS
from factpath.model import Model
from factpath.store.model_directory import copy_model

MODEL_NAME = "model"
_OUTPUT_TYPES = {
    "query": "long",
    **dict.fromkeys(FACT_COLUMNS, "string"),
    "probability": "double",
    "status": "string",
    "reasons": "string",
    "classifier_probability": "double",
}
_OPTIONAL_OUTPUT = "classifier_probability"  # only from a model that was trained with false facts
SIGNATURE = ModelSignature(
    Schema([ColSpec("string", name, required=name == "relation") for name in FACT_COLUMNS]),
    Schema([ColSpec(dtype, name, required=name != _OPTIONAL_OUTPUT) for name, dtype in _OUTPUT_TYPES.items()]),
    ParamSchema([ParamSpec("top", "long", 10), ParamSpec("reasons", "boolean", False)]),
)


class PyfuncModel:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Score each complete fact, and predict the `top` answers of each row that lacks its head or its tail.

        The output column `query` is the index of the input row.
        """
        rows = rows.reindex(columns=FACT_COLUMNS).astype(object).fillna("").reset_index(drop=True)
        is_query = ((rows["head"] == "") != (rows["tail"] == "")).to_numpy()
        tables = [self.model.score(rows[~is_query]).assign(query=np.flatnonzero(~is_query))]
        if is_query.any():
            answers = self.model.predict_many(rows[is_query], **(params or {}))
            status = np.where(answers["probability"].isna(), UNCALIBRATED_STATUS, "new")
            tables.append(answers.assign(query=np.flatnonzero(is_query)[answers["query"]], status=status))
        table = pd.concat(tables).sort_values("query", kind="stable", ignore_index=True)
        table = table.reindex(columns=[name for name in _OUTPUT_TYPES if name != _OPTIONAL_OUTPUT or name in table])
        return table.astype({"reasons": "str"}).fillna({"reasons": ""})

    def get_raw_model(self) -> Model:
        return self.model


def _load_pyfunc(path: str) -> PyfuncModel:
    """Load the model. MLflow requires this function name."""
    return PyfuncModel(Model.load(path))


def log_model(
    client: MlflowClient, experiment_id: str, run_id: str, model_directory: Path, *, log_text: bool = False
) -> str:
    """Log `model_directory` as the run's model, and return the model id. Passages are included only if `log_text`."""
    model_id: str = client.create_logged_model(experiment_id, MODEL_NAME, run_id).model_id
    with tempfile.TemporaryDirectory() as staging_directory:
        model_metadata = ModelMetadata(run_id=run_id, model_id=model_id, signature=SIGNATURE)
        pyfunc.save_model(
            staging_directory,
            loader_module=__name__,
            mlflow_model=model_metadata,
            pip_requirements=get_pip_requirements(),
        )
        copy_model(
            model_directory, Path(staging_directory, "model"), excluded_files=[] if log_text else [PASSAGES_FILE]
        )
        client.log_model_artifacts(model_id, staging_directory)
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    client.finalize_logged_model(model_id, "READY")
    return model_id


def get_pip_requirements() -> list[str]:
    """Return a requirement for Factpath at its origin, and its dependencies pinned to the installed versions."""
    try:
        distribution = metadata.distribution("factpath")
    except metadata.PackageNotFoundError:
        return [f"factpath @ {Path(__file__).parents[3].as_uri()}"]
    requirements = [_format_requirement(distribution)]
    for requirement in distribution.requires or []:
        if "extra ==" not in requirement:
            name = re.split(r"[^\w.-]", requirement)[0]
            with suppress(metadata.PackageNotFoundError):
                requirements.append(f"{name}=={metadata.version(name).partition('+')[0]}")
    return requirements


def _format_requirement(distribution: metadata.Distribution) -> str:
    """Return Factpath's requirement, by URL if pip recorded one. A bare name would resolve to PyPI, which lacks it."""
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    url = redact_url(origin.get("url", ""))
    if vcs_info := origin.get("vcs_info"):
        return f"factpath @ {vcs_info['vcs']}+{url}@{vcs_info['commit_id']}"
    return f"factpath @ {url}" if origin else f"factpath=={distribution.version}"
