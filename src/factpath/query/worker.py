"""The process that holds the triple store. pyoxigraph cannot cancel an evaluation, but a process can be killed.

It runs as a script, and imports nothing from Factpath. Each request and each response is one line of JSON.
"""

import faulthandler
import json
import re
import signal
import sys
from itertools import islice
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, QueryBoolean, QuerySolutions, RdfFormat, Store, Triple, parse

BLANK_NODE_FUNCTION = "urn:x-factpath:blank-node"  # VALUES cannot hold a blank node
_ORPHAN_GRACE_SECONDS = 5


def create_blank_node(label: Literal) -> BlankNode:
    return BlankNode(label.value)


def format_term(term: NamedNode | BlankNode | Literal | Triple | None) -> str | None:
    if isinstance(term, Triple):
        return f"<<( {term} )>>"
    return None if term is None else str(term)


def evaluate_query(store: Store, sparql: str, *, max_rows: int) -> dict[str, Any]:
    # With every "service" misspelled, only a query that lacks that keyword still parses. So the parser that would
    # send the request decides, and not only the caller's tokenizer.
    masked_sparql, match_count = re.subn("(?i)(serv)i(ce)", r"\1Q\2", sparql)
    functions: dict[NamedNode, Any] = {NamedNode(BLANK_NODE_FUNCTION): create_blank_node}
    if match_count:
        Store().query(masked_sparql, custom_functions=functions)
    solutions = store.query(sparql, custom_functions=functions)
    if isinstance(solutions, QueryBoolean):
        return {"variables": [], "rows": [[]] * bool(solutions)}
    assert isinstance(solutions, QuerySolutions)
    variables = [variable.value for variable in solutions.variables]
    rows = [list(map(format_term, row)) for row in islice(solutions, max_rows + 1)]
    return {"variables": variables, "rows": rows} if len(rows) <= max_rows else {"error": "rows"}


def handle_request(store: Store, request: dict[str, Any]) -> dict[str, Any]:
    if "triples" in request:
        store.extend(parse(request["triples"], RdfFormat.N_TRIPLES, lenient=True))  # `load` renames blank nodes
        return {}
    # Ends the evaluation if the parent process died, and so cannot.
    faulthandler.dump_traceback_later(request["timeout"] + _ORPHAN_GRACE_SECONDS, exit=True)
    try:
        return evaluate_query(store, request["sparql"], max_rows=request["max_rows"])
    except SyntaxError as error:
        return {"error": "syntax", "message": str(error)}
    except (OSError, RuntimeError, ValueError) as error:
        return {"error": "evaluation", "message": str(error)}
    finally:
        faulthandler.cancel_dump_traceback_later()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles it
    store = Store()
    for line in sys.stdin.buffer:
        sys.stdout.buffer.write(json.dumps(handle_request(store, json.loads(line))).encode() + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
