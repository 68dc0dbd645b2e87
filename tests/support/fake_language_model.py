"""A chat completions server on loopback, with scripted replies."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from factpath.questions.language_model.screening import find_failed_control

CONTROL_QUERIES = {
    "Who mentors Ben?": "SELECT ?answer { ?answer <mentors> <ben> }",
    "Where do the people that Ben mentors live?": "SELECT ?answer { <ben> <mentors> ?x . ?x <lives in> ?answer }",
    "Who is mentored by Ben but does not live in Oslo?": (
        "SELECT ?answer { <ben> <mentors> ?answer FILTER NOT EXISTS { ?answer <lives in> <oslo> } }"
    ),
}


def send_response(handler, content, *, status=200, headers=()):
    handler.send_response(status)
    for name, value in (*headers, ("Content-Length", len(content))):
        handler.send_header(name, value)
    handler.end_headers()
    handler.wfile.write(content)


def send_completion(handler, text):
    send_response(handler, json.dumps({"choices": [{"message": {"content": text}}]}).encode())


def reply_with_queries(query_by_question):
    """Return a `respond` function for a model that passes the controls, and abstains on any other question."""

    def respond(handler):
        question = handler.body["messages"][-1]["content"].rpartition("Question: ")[2]
        sparql = (CONTROL_QUERIES | query_by_question).get(question, "")
        send_completion(handler, json.dumps({"is_answerable": bool(sparql), "sparql": sparql}))

    return respond


@contextmanager
def run_language_model(respond):
    """Yield the base URL, and the list of the requests' handlers, each with its `path`, `headers` and `body`."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(self)
            with suppress(ConnectionError):  # the client closes the connection at its limits
                respond(self)

        def log_message(self, *arguments):
            pass

    find_failed_control.cache_clear()  # an earlier server may have had the same port
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()
            thread.join()
