"""The ASGI application: the endpoints, the explorer page and the access middleware."""

import inspect
from collections.abc import Callable
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException

from factpath.app.service.endpoints import Endpoints
from factpath.app.service.loaded_run import LoadedRun
from factpath.app.service.middleware import AccessMiddleware, AccessPolicy, make_error_response
from factpath.app.service.query_endpoints import QueryEndpoints
from factpath.app.service.review_endpoints import ReviewEndpoints
from factpath.app.service.routes import Route
from factpath.app.service.schemas import Health, Problem
from factpath.app.service.sparql import SparqlEndpoints
from factpath.app.service.workers import WorkClass, Workers
from factpath.core.errors import FactpathError
from factpath.questions.language_model.client import LanguageModel
from factpath.report.templates import SHARED_SCRIPTS, SHARED_STYLES, read_assets

_WEB_DIRECTORY = Path(__file__).with_name("web")
_EXPLORER_SCRIPTS = (
    "requests.js",
    "search_box.js",
    "verdicts.js",
    "fact_table.js",
    "proofs.js",
    "answers.js",
    "questions.js",
    "exports.js",
    "views.js",
    "navigation.js",
)
_STATIC_ROUTES: dict[str, tuple[str, list[str | Path]]] = {
    "/": ("text/html", [_WEB_DIRECTORY / "explorer.html"]),
    "/explorer.css": ("text/css", [*SHARED_STYLES, _WEB_DIRECTORY / "explorer.css"]),
    "/explorer.js": ("text/javascript", [*SHARED_SCRIPTS, *(_WEB_DIRECTORY / name for name in _EXPLORER_SCRIPTS)]),
}
_MAX_REPORTED_ERRORS = 5
_HEALTH_TIMEOUT_SECONDS = 1
# /health needs no token, so this message contains no directory path.
_UNREADABLE_VERDICTS_MESSAGE = (
    "verdicts.sqlite cannot be read, so facts are shown without their verdicts, and new verdicts are refused. "
    "The Verdicts tab, or GET /verdicts, gives the cause and the remedy."
)


def create_app(
    run_directory: Path, *, access_policy: AccessPolicy | None = None, language_model: LanguageModel | None = None
) -> FastAPI:
    loaded_run = LoadedRun(run_directory)
    access_policy = access_policy or AccessPolicy()
    app = FastAPI(
        title="Factpath",
        version=version("factpath"),
        docs_url=None,  # both load their scripts from another host
        redoc_url=None,
        responses={"4XX": {"model": Problem, "description": "Bad input. `detail` names the cause."}},
        generate_unique_id_function=lambda route: route.name,
    )
    workers = Workers()
    endpoint_groups = (
        Endpoints(loaded_run),
        QueryEndpoints(loaded_run, language_model=language_model),
        ReviewEndpoints(loaded_run),
        SparqlEndpoints(loaded_run),
    )
    for route in chain.from_iterable(group.get_routes() for group in endpoint_groups):
        endpoint = _make_endpoint(route, loaded_run, workers)
        app.add_api_route(route.path, endpoint, methods=[route.method], response_model=route.response_model)
    for path, (media_type, files) in _STATIC_ROUTES.items():
        app.add_api_route(path, _make_static_endpoint(read_assets(*files), media_type), include_in_schema=False)

    @app.get("/health", response_model_exclude_none=True)
    def health() -> Health:
        """Respond even while the model is busy, and without a token. A degraded service still predicts."""
        if loaded_run.verdicts.is_readable(timeout=_HEALTH_TIMEOUT_SECONDS):
            return Health()
        return Health(status="degraded", detail=_UNREADABLE_VERDICTS_MESSAGE)

    for error_type in (FactpathError, RequestValidationError, HTTPException):
        app.add_exception_handler(error_type, _handle_request_error)
    app.add_middleware(AccessMiddleware, access_policy=access_policy, public_paths={*_STATIC_ROUTES, "/health"})
    if access_policy.token:
        app.openapi()["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        app.openapi()["security"] = [{"token": []}]
    return app


def _make_endpoint(route: Route, loaded_run: LoadedRun, workers: Workers) -> Callable[..., Any]:
    """Wrap the handler so that it runs on its worker thread, with the latest model."""
    adapter = TypeAdapter(route.response_model)

    def call_handler(arguments: dict[str, Any]) -> Any:
        with loaded_run.pin_latest_model():
            result = route.handler(**arguments)
        if isinstance(result, Response):
            return result
        # FastAPI would encode the result on the event loop, where a large one delays every other request.
        return Response(adapter.dump_json(adapter.validate_python(result)), media_type="application/json")

    async def handle_request(**arguments: Any) -> Any:
        work_class = route.work_class if isinstance(route.work_class, WorkClass) else route.work_class(**arguments)
        return await workers.run_function(work_class, call_handler, arguments)

    handle_request.__name__ = route.handler.__name__
    handle_request.__doc__ = route.handler.__doc__
    vars(handle_request)["__signature__"] = inspect.signature(route.handler)
    return handle_request


def _make_static_endpoint(content: str, media_type: str) -> Callable[[], Any]:
    async def handle_request() -> Response:
        return Response(content, media_type=media_type)

    return handle_request


async def _handle_request_error(_: Request, error: Exception) -> Response:
    """Build the error response. FastAPI's default echoes the input, and fails if JSON or UTF-8 cannot encode it."""
    if isinstance(error, RequestValidationError):
        messages = [
            f"{'.'.join(map(str, field_error['loc']))[:100]}: {field_error['msg']}"
            for field_error in error.errors()[:_MAX_REPORTED_ERRORS]
        ]
        return make_error_response(422, "; ".join(messages))
    if not isinstance(error, HTTPException):
        return make_error_response(422, str(error))
    if isinstance(error.__cause__, RecursionError):
        return make_error_response(400, "The body's JSON is nested too deeply.")
    detail = f"{error.detail}: {error.__cause__}" if error.__cause__ else error.detail
    response = make_error_response(error.status_code, detail)
    response.headers.update(error.headers or {})
    return response
