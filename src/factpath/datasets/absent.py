"""Optional datasets. Kedro runs every node of a pipeline, so a node without input returns the sentinel `ABSENT`."""

from enum import Enum
from typing import Any, Final

import fsspec
from kedro.io import AbstractDataset

from factpath.datasets.results import PathDataset
from factpath.datasets.wrappers import delegate_preview


class Absent(Enum):
    ABSENT = "absent"


ABSENT: Final = Absent.ABSENT


class OptionalDataset(AbstractDataset[Any, Any]):
    """A wrapper that loads as `ABSENT` if `dataset` does not exist. Saving `ABSENT` deletes `dataset`."""

    def __init__(self, dataset: dict[str, Any], metadata: dict[str, Any] | None = None) -> None:
        self.dataset = AbstractDataset.from_config("optional", dataset)
        self.filepath = dataset.get("filepath")
        self.metadata = metadata
        delegate_preview(self, self.dataset)

    def load(self) -> Any:
        return self.dataset.load() if self.exists() else ABSENT

    def save(self, data: Any) -> None:
        if data is not ABSENT:
            self.dataset.save(data)
        elif self.exists():
            self._delete_dataset()

    def _delete_dataset(self) -> None:
        if isinstance(self.dataset, PathDataset):
            self.dataset.delete()
        else:  # Kedro's file datasets have no `delete` method
            filesystem, path = fsspec.url_to_fs(self.filepath)
            filesystem.rm_file(path)

    def _exists(self) -> bool:
        return self.dataset.exists()

    def _release(self) -> None:
        self.dataset.release()

    def _describe(self) -> dict[str, Any]:
        return {"type": type(self.dataset).__name__, **self.dataset._describe()}
