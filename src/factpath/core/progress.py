"""Progress bars, which are drawn only on a terminal."""

import sys
import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import IO, Any

MIN_BYTES_FOR_PROGRESS = 2**18


def track_progress[Item](items: Iterable[Item], total: int | None, progress_label: str) -> Iterable[Item]:
    """Iterate over `items` with a transient progress bar, if `progress_label` is set and this is the main thread."""
    if not progress_label or not _can_draw_progress():
        return items
    rich, options = _load_rich()
    tracked_items: Iterable[Item] = rich.progress.track(
        items, rich.markup.escape(progress_label), total=total, **options
    )
    return tracked_items


def open_with_progress(path: Path) -> AbstractContextManager[IO[bytes]]:
    """Open `path` for binary reading, with a progress bar if it has at least `MIN_BYTES_FOR_PROGRESS` bytes."""
    if path.stat().st_size < MIN_BYTES_FOR_PROGRESS or not _can_draw_progress():
        return path.open("rb")
    rich, options = _load_rich()
    return rich.progress.open(path, "rb", description=rich.markup.escape(path.name), **options)


def _can_draw_progress() -> bool:
    return threading.current_thread() is threading.main_thread() and sys.stderr is not None and sys.stderr.isatty()


@cache
def _load_rich() -> tuple[Any, dict[str, Any]]:
    """Return `rich`, which is slow to import, and the bar options. All bars share a console, so that they stack."""
    import rich.console
    import rich.markup
    import rich.progress

    return rich, {"console": rich.console.Console(stderr=True), "transient": True}
