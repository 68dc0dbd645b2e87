"""Short messages in place of tracebacks, for user errors and for a full disk."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType

from factpath.core.errors import FactpathError, find_user_error
from factpath.report.terminal import replace_control_characters

# Each library raises a different exception class, but all quote the message of the operating system or of SQLite.
_FULL_DISK = re.compile("no space left on device|disk quota exceeded|disk is full|not enough space on the disk", re.I)


class _UserErrorHook:
    """A `sys.excepthook` that prints only the message of a user error, and passes other errors to the previous hook."""

    def __init__(self) -> None:
        self.previous_hook = sys.excepthook

    def __call__(self, error_type: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        if user_error := find_user_error(error):
            print(f"Error: {replace_control_characters(str(user_error))}", file=sys.stderr)
        else:
            self.previous_hook(error_type, error, traceback)


def install_excepthook() -> None:
    if not isinstance(sys.excepthook, _UserErrorHook):
        sys.excepthook = _UserErrorHook()


@contextmanager
def translate_full_disk_errors(output_directory: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise_if_disk_full(error, output_directory)
        raise


def raise_if_disk_full(error: BaseException | None, output_directory: Path) -> None:
    """Raise FactpathError if `error`, or any exception in its chain, reports a full disk."""
    while error:
        if _FULL_DISK.search(str(error)):
            raise FactpathError(
                f"The disk is full. The results in {output_directory} are intact. "
                "Free some space, and repeat the command to resume."
            ) from None
        error = error.__cause__ or error.__context__
