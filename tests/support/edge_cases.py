"""The planted graph with labels that a browser or spreadsheet would execute if unescaped, and a test server."""

import json
import threading
from contextlib import contextmanager
from socket import create_server

import uvicorn
from graphs import make_planted_facts, write_facts

from factpath.app.service.application import create_app

SCRIPT_LABEL = "</script><script>window.ran=1</script>"
IMAGE_LABEL = "<img/src=x/onerror=window.ran=1>"
FORMULA_LABEL = "=1+1"
CITIZEN_RELATION = "国籍 <b>"
LABEL_REPLACEMENTS = {
    "citizen of": CITIZEN_RELATION,
    "p3": FORMULA_LABEL,
    "p13": "'@marked",
    "p23": "007",
    "p33": "NA",
    "p43": IMAGE_LABEL,
    "n0": SCRIPT_LABEL,
}
INPUT_FACTS, HELD_OUT_FACTS = (
    [tuple(LABEL_REPLACEMENTS.get(label, label) for label in fact) for fact in facts] for facts in make_planted_facts()
)
NAMED_FACT = next(fact for fact in HELD_OUT_FACTS if fact[0] == "p53")
ENTITY_NAMES = {NAMED_FACT[0]: "林则徐", NAMED_FACT[2]: "新西兰"}
ACCEPTED_FACT, REJECTED_FACT, ADDED_FACT = HELD_OUT_FACTS[:3]
REJECTED_INPUT_FACT = next(fact for fact in INPUT_FACTS if fact[:2] == ("p0", "works at"))
VERDICT_BY_FACT = {
    ACCEPTED_FACT: "accepted",
    REJECTED_FACT: "rejected",
    REJECTED_INPUT_FACT: "rejected",
    ("gone", CITIZEN_RELATION, "n1"): "accepted",
}
# The first character is two UTF-16 units in JavaScript, and one code point in Python.
SENTENCE = "𠮷 <i>说</i>，林则徐后来去了新西兰。"


def write_inputs(directory):
    """Write a node file and a text file to `directory`, and return the run options that name them."""
    write_facts(directory / "nodes.tsv", [("id", "name"), *ENTITY_NAMES.items()])
    (directory / "text.jsonl").write_text(json.dumps({"id": "<doc>", "title": "传记", "text": SENTENCE}) + "\n")
    return {"nodes": [str(directory / "nodes.tsv")], "text": [str(directory / "text.jsonl")]}


def make_fact_record(fact):
    return dict(zip(("head", "relation", "tail"), fact, strict=True))


def build_fact_set(table):
    return set(table[["head", "relation", "tail"]].itertuples(index=False, name=None))


@contextmanager
def run_service(run_directory, *, access_policy=None):
    """Serve `run_directory` on a loopback port, and yield the server's URL."""
    server = uvicorn.Server(
        uvicorn.Config(create_app(run_directory, access_policy=access_policy), log_level="warning", ws="none")
    )
    with create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
