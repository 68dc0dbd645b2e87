"""The listening socket and the uvicorn server."""

import errno
import re
import socket
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits

from factpath.app.service.middleware import AccessPolicy
from factpath.core.errors import FactpathError
from factpath.core.hosts import is_loopback
from factpath.questions.language_model.client import LanguageModel

# A request waits this long for the GIL each time that it shares it with a batch. Python's default is 5 ms.
GIL_SWITCH_INTERVAL_SECONDS = 0.0001


def serve_run(
    run_directory: Path,
    host: str,
    port: int,
    *,
    token: str | None,
    allowed_hosts: list[str],
    on_ready: Callable[[str], None],
    language_model: LanguageModel | None = None,
) -> None:
    """Serve until interrupted. `on_ready` is called with the URL once the model is loaded."""
    access_policy = build_access_policy(host, token, allowed_hosts)
    with _open_listener(host, port) as listener:
        from factpath.app.service.application import create_app  # imports torch, so validate first

        app = create_app(run_directory, access_policy=access_policy, language_model=language_model)
        warnings.filterwarnings("ignore", category=UserWarning, module="factpath.app")  # the response reports them
        url_host = f"[{host}]" if ":" in host else host
        on_ready(f"http://{url_host}:{listener.getsockname()[1]}")
        # A client that reuses a connection as the server closes it gets an error, so exceed clients' usual 5 s timeout.
        config = uvicorn.Config(app, log_level="warning", ws="none", server_header=False, timeout_keep_alive=75)
        sys.setswitchinterval(GIL_SWITCH_INTERVAL_SECONDS)
        # `parallel_map` sets and restores this process-wide limit, which concurrent workers would do out of order.
        with threadpool_limits(1, "blas"):
            uvicorn.Server(config).run([listener])


def build_access_policy(host: str, token: str | None, allowed_hosts: list[str]) -> AccessPolicy:
    is_remote = not is_loopback(host)
    if is_remote and not token:
        raise FactpathError(f"Other machines could reach {host!r}, so it needs --token, or FACTPATH_TOKEN.")
    if token and not re.fullmatch(r"[!-~]+", token):
        raise FactpathError("The token must be ASCII letters, digits and punctuation, without spaces.")
    local_hosts = [host, socket.gethostname()] if is_remote else []
    return AccessPolicy(token, frozenset(name.lower() for name in [*local_hosts, *allowed_hosts]), is_remote)


def _open_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise FactpathError(f"Port {port} is in use. Choose another with --port, or any with --port 0.") from None
        raise FactpathError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # avoids a 40 ms delayed ACK per response
    return listener
