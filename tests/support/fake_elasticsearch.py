"""A fake Elasticsearch server, written from the API reference: the calls that Factpath makes, and their errors."""

import json
import math
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANALYZERS = {
    "words": lambda text: [re.sub("(ing|s)$", "", word) for word in re.findall(r"\w+", text.lower())],
    "chinese": lambda text: [
        run[start : start + size] for run in text.split() for size in (1, 2) for start in range(len(run) - size + 1)
    ],
}
# The prefixes of the settings in Elastic's list "Serverless index settings" that apply to a plain index.
SERVERLESS_SETTINGS = ("analysis", "blocks", "codec", "hidden", "query", "refresh_interval", "similarity", "sort")


class FakeElasticsearch(ThreadingHTTPServer):
    """Rejects the next `throttled_request_count` bulk requests and `throttled_item_count` items with status 429.

    A passage whose text is in `rejected_texts` gets status 400. `aliases` maps each alias to a set of index names.
    Index creation has the restrictions of Elastic Cloud Serverless.
    """

    def __init__(self, *, tls_context=None):
        super().__init__(("127.0.0.1", 0), RequestHandler)
        if tls_context:
            self.socket = tls_context.wrap_socket(self.socket, server_side=True)
        scheme = "https" if tls_context else "http"
        self.url = f"{scheme}://127.0.0.1:{self.server_port}"
        self.indices = {}
        self.aliases = {}
        self.requests = []
        self.throttled_request_count = 0
        self.throttled_item_count = 0
        self.rejected_texts = ()
        self.authorization = None
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def stop_server(self):
        self.shutdown()
        self.server_close()

    def route_request(self, method, path_segments, body):
        match method, path_segments:
            case "HEAD" | "GET", ["_alias", alias]:
                matches = {name: {"aliases": {alias: {}}} for name in self.aliases.get(alias, ())}
                return (200, matches) if matches else make_error_response(404)
            case "PUT" | "POST", ["_bulk"]:
                return self.handle_bulk(list(map(json.loads, body.splitlines())))
            case "POST", ["_aliases"]:
                for action in json.loads(body)["actions"]:
                    self.apply_alias_action(action)
            case "PUT", [name]:
                return self.create_index(name, json.loads(body))
            case "GET", [name]:  # as with ignore_unavailable=true
                return 200, {index_name: self.describe_index(index_name) for index_name in self.resolve_name(name)}
            case _, [name, *_] if not self.resolve_name(name):
                return make_error_response(404, "index_not_found_exception")
            case "DELETE", [name]:
                self.delete_index(name)
            case "POST", [name, "_refresh"]:
                self.indices[name]["visible"] = dict(self.indices[name]["written"])
            case "POST", [name, "_search"]:
                [index_name] = self.resolve_name(name)
                return self.handle_search(self.indices[index_name], json.loads(body))
            case _:
                return make_error_response(405)
        return 200, {"acknowledged": True}

    def resolve_name(self, name):
        return {name} if name in self.indices else self.aliases.get(name, set())

    def create_index(self, name, body):
        settings = [key.removeprefix("index.") for key in body.get("settings", {})]
        if forbidden_settings := [f"index.{key}" for key in settings if not key.startswith(SERVERLESS_SETTINGS)]:
            reason = f"Settings [{','.join(forbidden_settings)}] are not available when running in serverless mode"
            return make_error_response(400, "illegal_argument_exception", reason)
        mappings = body.get("mappings", {})
        if forbidden_parameters := mappings.get("_source", {}).keys() & {"enabled", "includes", "excludes"}:
            reason = f"Parameter [{min(forbidden_parameters)}] is not allowed in source"
            return make_error_response(400, "mapper_parsing_exception", reason)
        self.indices[name] = {"mappings": mappings, "written": {}, "visible": {}}
        return 200, {"acknowledged": True}

    def describe_index(self, name):
        aliases = {alias: {} for alias, index_names in self.aliases.items() if name in index_names}
        return {"aliases": aliases, "mappings": self.indices[name]["mappings"]}

    def delete_index(self, name):
        del self.indices[name]
        for index_names in self.aliases.values():
            index_names.discard(name)

    def apply_alias_action(self, action):
        match action:
            case {"add": {"index": name, "alias": alias}}:
                self.aliases.setdefault(alias, set()).add(name)
            case {"remove": {"index": name, "alias": alias}}:
                self.aliases[alias].remove(name)
            case {"remove_index": {"index": name}}:
                self.delete_index(name)

    def handle_bulk(self, lines):
        if self.throttled_request_count:
            self.throttled_request_count -= 1
            return make_error_response(429, "es_rejected_execution_exception")
        items = []
        for action, source in zip(lines[::2], lines[1::2], strict=True):
            index = self.indices[action["index"]["_index"]]
            item = action["index"] | {"status": 201}
            if self.throttled_item_count:
                self.throttled_item_count -= 1
                item |= make_error_response(429, "es_rejected_execution_exception")[1]
            elif source.keys() - index["mappings"]["properties"].keys() or source["text"] in self.rejected_texts:
                item |= make_error_response(400, "document_parsing_exception")[1]
            else:
                index["written"][str(item["_id"])] = source
            items.append({"index": item})
        return 200, {"errors": any("error" in item["index"] for item in items), "items": items}

    def handle_search(self, index, body):
        scores = Counter()
        for clause in body["query"]["bool"]["should"]:
            [(field, match)] = clause["match"].items()
            analyze_text = ANALYZERS[index["mappings"]["properties"][field]["analyzer"]]
            for term in analyze_text(match["query"]):
                matching_keys = [
                    key for key, source in index["visible"].items() if term in analyze_text(source.get(field, ""))
                ]
                scores.update({key: math.log(1 + len(index["visible"]) / len(matching_keys)) for key in matching_keys})
        fields = body.get("_source", index["mappings"]["properties"])
        hits = [
            {
                "_score": score,
                "_source": {name: value for name, value in index["visible"][key].items() if name in fields},
            }
            for key, score in scores.most_common(body["size"])
        ]
        return 200, {"timed_out": False, "_shards": {"total": 1, "successful": 1, "failed": 0}, "hits": {"hits": hits}}


def make_error_response(status, error_type="error", reason=None):
    error = {"type": error_type, "reason": reason or error_type}
    return status, {"error": error | {"root_cause": [error]}, "status": status}


class RequestHandler(BaseHTTPRequestHandler):
    def handle_api_request(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append((self.command, self.path, self.headers.get("Authorization")))
        if self.server.authorization not in (None, self.headers.get("Authorization")):
            status, response = make_error_response(401, "security_exception")
        else:
            status, response = self.server.route_request(
                self.command, self.path.split("?")[0].strip("/").split("/"), body
            )
        content = b"" if self.command == "HEAD" else json.dumps(response).encode()
        self.send_response(status)
        self.send_header("X-Elastic-Product", "Elasticsearch")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_api_request  # noqa: N815

    def log_message(self, *_):
        pass
