"""Kedro-Viz previews for datasets that wrap another dataset."""

from functools import wraps
from typing import Any

from kedro.io import AbstractDataset, CachedDataset
from kedro.io.core import TCopyMode


def delegate_preview(wrapper: Any, dataset: AbstractDataset[Any, Any]) -> None:
    """Give `wrapper` the `preview` method of `dataset`, if it has one, with the same return annotation."""
    if not hasattr(dataset, "preview"):
        return
    get_preview = dataset.preview

    @wraps(get_preview)
    def get_preview_if_exists(**preview_args: Any) -> Any:
        return get_preview(**preview_args) if dataset.exists() else None

    wrapper.preview = get_preview_if_exists


class PreviewCachedDataset(CachedDataset):
    """Kedro's `CachedDataset`, with the preview of the `dataset` that it wraps."""

    def __init__(
        self, dataset: dict[str, Any], *, copy_mode: TCopyMode | None = None, metadata: dict[str, Any] | None = None
    ) -> None:
        super().__init__(dataset, copy_mode=copy_mode, metadata=metadata)
        delegate_preview(self, self._dataset)
