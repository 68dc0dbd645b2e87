"""The declaration of an endpoint, and the query parameters that several endpoints share."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from fastapi import Query

from factpath.app.service.schemas import MAX_LABEL_LENGTH, MAX_TOP_K
from factpath.app.service.workers import WorkClass

TextParameter = Annotated[str, Query(min_length=1, max_length=MAX_LABEL_LENGTH)]
TopParameter = Annotated[int, Query(ge=1, le=MAX_TOP_K)]


class Route(NamedTuple):
    method: str
    path: str
    handler: Callable[..., Any]
    response_model: Any  # None if the handler returns a `Response`
    work_class: WorkClass | Callable[..., WorkClass] = WorkClass.INTERACTIVE  # or a function of the handler's arguments
