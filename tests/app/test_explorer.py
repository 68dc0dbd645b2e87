"""The explorer in headless Chromium, and the endpoints behind its review, all on one service."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest
from browsers import CHROMIUM_PATH, launch_browser, open_checked_page
from edge_cases import (
    ACCEPTED_FACT,
    CITIZEN_RELATION,
    ENTITY_NAMES,
    FORMULA_LABEL,
    IMAGE_LABEL,
    INPUT_FACTS,
    NAMED_FACT,
    SCRIPT_LABEL,
    SENTENCE,
    build_fact_set,
    make_fact_record,
    run_service,
)
from graphs import write_facts
from playwright.sync_api import expect

import factpath
from factpath.app.service.middleware import AccessPolicy
from factpath.model import Model
from factpath.query.terms import format_iri
from factpath.report.spreadsheets import read_escaped_csv
from factpath.store.verdicts import VerdictStore
from factpath.training import encoders

CITY_NAMES = {"zrh": "Zürich", "sao": "São Paulo", "bog": "Bogotá", "v1": "Valencia", "v2": "Valencia"}
CITY_FACTS = [(city, "lies in", f"n{index}") for index, city in enumerate(CITY_NAMES, 1)]
CITIZEN_TERM = format_iri(CITIZEN_RELATION)
TIMEOUT_SECONDS = 120
needs_encoder = pytest.mark.skipif(not os.environ.get("FACTPATH_TEST_ENCODER"), reason="needs the sentence encoders")


class Service(NamedTuple):
    url: str
    run_directory: Path
    model: Model


@pytest.fixture(scope="module")
def service(edge_case_run, tmp_path_factory):
    """A service on a copy of `edge_case_run` whose model also has `CITY_FACTS`."""
    directory = tmp_path_factory.mktemp("explorer")
    run_directory = shutil.copytree(edge_case_run, directory / "run", ignore=shutil.ignore_patterns("mlflow*"))
    nodes_path = write_facts(directory / "nodes.tsv", [("id", "name"), *CITY_NAMES.items(), ("us", "United States")])
    model = factpath.load(run_directory).add_facts([*CITY_FACTS, ("nyc", "lies in", "us")], nodes_path)
    model.save(run_directory / "model")
    with run_service(run_directory) as url:
        yield Service(url, run_directory, model)


@pytest.fixture
def store(service):
    """The service's verdicts, which start empty in each test."""
    path = service.run_directory / "verdicts.sqlite"
    path.unlink(missing_ok=True)
    return VerdictStore(path)


@pytest.fixture
def client(service, store):
    with httpx.Client(base_url=service.url, timeout=TIMEOUT_SECONDS, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM_PATH:
        pytest.skip("needs chromium")
    with launch_browser() as browser:
        yield browser


@pytest.fixture
def open_explorer(browser, service, store):
    with open_checked_page(browser) as open_page:
        yield lambda fragment="", width=1200: open_page(f"{service.url}/{fragment}", width)


def post_verdict(client, fact, verdict):
    return client.post("/verdicts", json=make_fact_record(fact) | {"verdict": verdict}).raise_for_status().json()


def open_citizenships(open_explorer):
    """Open the missing facts of one relation, with the first expanded. Return the page and its rows."""
    page = open_explorer()
    page.get_by_label("Filter").fill("国籍")
    page.locator("tr.fact .expander button").first.click()
    return page, page.locator("tr.fact")


def test_list_filters_apply_before_paging(client):
    facts = client.get("/missing").json()
    post_verdict(client, [facts[1][name] for name in ("head", "relation", "tail")], "rejected")
    threshold = facts[5]["probability"]
    expected = [fact for fact in facts if fact["probability"] >= threshold and fact is not facts[1]]
    filters = {"min_probability": threshold, "verdict": "none"}
    assert client.get("/missing", params=filters).json() == expected
    assert client.get("/missing", params=filters | {"skip": 1, "top": 2}).json() == expected[1:3]
    assert client.get("/missing", params={"verdict": "rejected"}).json() == [facts[1] | {"verdict": "rejected"}]
    assert client.get("/missing", params={"max_probability": 0, "verdict": "accepted"}).json() == []
    suspects = client.get("/suspects").json()
    threshold = suspects[len(suspects) // 2]["suspicion"]
    assert client.get("/suspects", params={"min_suspicion": threshold, "relation": "Works At"}).json() == [
        fact for fact in suspects if fact["suspicion"] >= threshold and fact["relation"] == "works at"
    ]
    assert client.get("/missing", params={"min_probability": 80}).status_code == 422


def test_a_verdict_is_checked_against_the_graph_and_the_other_verdicts(client):
    def list_conflicts(fact, verdict="accepted"):
        violations = post_verdict(client, fact, verdict)["violations"]
        return [other["tail"] for violation in violations for other in violation["conflicts_with"]]

    assert list_conflicts(("c1", "lies in", "n2")) == ["n1"]
    assert list_conflicts(("c1", "lies in", "n1"), "rejected") == []
    assert list_conflicts(("c1", "lies in", "n2")) == []
    assert list_conflicts(("c1", "lies in", "n3")) == ["n2"]


def test_a_running_batch_blocks_no_other_request(client, monkeypatch):
    has_started = threading.Event()
    may_finish = threading.Event()
    predict_many = Model.predict_many

    def block_large_batch(model, queries, *arguments, **options):
        if len(queries) == 1000:
            has_started.set()
            assert may_finish.wait(TIMEOUT_SECONDS)
        return predict_many(model, queries, *arguments, **options)

    def send_requests():
        responses = [
            client.post("/predict", json=queries[0]),
            client.post("/predict_many", json={"queries": queries[:50]}),
            *(client.get(path) for path in ("/entity?name=p1", "/complete?prefix=Zur", "/missing")),
        ]
        return [response.raise_for_status().json() for response in responses]

    queries = [{"head": f"p{100 + index % 100}", "relation": "works at"} for index in range(1000)]
    expected = send_requests()
    monkeypatch.setattr(Model, "predict_many", block_large_batch)
    with ThreadPoolExecutor(1) as executor:
        batch = executor.submit(client.post, "/predict_many", json={"queries": queries, "top": 1})
        assert has_started.wait(TIMEOUT_SECONDS)
        assert send_requests() == expected
        assert not batch.done()
        may_finish.set()
        assert send_requests() == expected
    assert [row["query"] for row in batch.result().json()] == list(range(1000))


def test_filters_the_open_fact_and_the_position_survive_back_and_reload(open_explorer, client):
    facts = client.get("/missing", params={"min_probability": 0.02, "relation": CITIZEN_RELATION}).json()
    post_verdict(client, [facts[0][name] for name in ("head", "relation", "tail")], "accepted")
    page = open_explorer()
    page.get_by_label("Filter").fill("国籍")
    page.get_by_label("Probability at least").fill("2")
    page.get_by_label("Verdict", exact=True).select_option("not yet judged")
    open_row = page.locator("tr.fact:has(+ .detail)")
    page.locator("tr.fact td.relation").nth(20).click()
    expect(page.locator(".lane.target")).to_be_visible()
    scroll_position = page.evaluate("scrollY")
    assert scroll_position > 0
    open_row.get_by_role("link").first.click()
    expect(page.locator("h2")).to_have_text(facts[21]["head_name"])
    for navigate in (page.go_back, page.reload):
        navigate()
        expect(open_row.get_by_role("link")).to_have_text([facts[21]["head_name"], facts[21]["tail_name"]])
        expect(page.locator(".lane.target")).to_be_visible()
        expect(page.locator("tr.fact")).to_have_count(min(len(facts) - 1, 25))
        expect(page.get_by_label("Filter")).to_have_value("国籍")
        expect(page.get_by_label("Probability at least")).to_have_value("2")
        expect(page.get_by_label("Verdict", exact=True)).to_have_value("not yet judged")
        assert page.evaluate("scrollY") == scroll_position


def test_a_double_click_stores_one_verdict(open_explorer, store):
    page, rows = open_citizenships(open_explorer)
    rows.first.get_by_role("button", name="Reject").click()
    # The second click of a double click arrives after the save, on the button that has replaced the first.
    rows.first.get_by_role("button", name="Undo").dispatch_event("click", {"detail": 2})
    rows.nth(1).get_by_role("button", name="Reject").dblclick(delay=50)
    rows.nth(2).get_by_role("button", name="Accept").click()
    expect(page.locator("tr.fact .tag")).to_have_text(["rejected", "rejected", "accepted"])
    assert store.read_table()["verdict"].tolist() == ["accepted", "rejected", "rejected"]


def test_undo_reverts_the_last_verdicts_although_the_next_row_has_one(open_explorer, store):
    page, rows = open_citizenships(open_explorer)
    rows.nth(2).get_by_role("button", name="Reject").click()
    expect(rows.nth(2)).to_contain_text("rejected")
    rows.first.get_by_role("button").first.focus()
    for keys, expected_tags in [("aa", ["accepted", "accepted", "rejected"]), ("u", ["accepted", "rejected"])]:
        page.keyboard.type(keys)
        expect(page.locator("tr.fact .tag")).to_have_text(expected_tags)
    expect(rows.nth(1).get_by_role("button").first).to_be_focused()
    page.keyboard.press("u")
    expect(page.locator("tr.fact .tag")).to_have_text(["rejected"])
    assert store.read_table()["verdict"].tolist() == ["rejected"]


def test_after_a_failed_save_a_retry_judges_the_same_fact(open_explorer, store):
    page, rows = open_citizenships(open_explorer)
    store.path.write_text("no database")
    page.keyboard.type("ar")
    expect(page.locator("#error-banner")).to_contain_text("was not saved")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    store.path.unlink()
    page.keyboard.press("a")
    expect(rows.first).to_contain_text("accepted")
    expect(page.locator("#error-banner")).to_be_hidden()
    assert len(store.read_table()) == 1


def test_accepting_a_second_value_warns_and_stays_on_the_row(open_explorer):
    page = open_explorer("#entity=c1", 360)
    page.get_by_label("What to predict").select_option(label="c1 → lies in → ?")
    row = page.locator(".data-table").first.locator("tr.fact").first
    expect(page.locator(".data-table").first.locator("td.relation", has_not_text="lies in")).to_have_count(0)
    row.get_by_role("button").first.press("a")
    warning = page.locator("tr.detail .warning")
    expect(warning).to_contain_text("at most 1 tail per head. It conflicts with c1 → lies in → n1.")
    expect(row.get_by_role("button").first).to_be_focused()
    page.keyboard.press("u")
    expect(warning).to_have_count(0)


def test_a_verdict_shows_on_the_mirror_at_once(open_explorer, client, store):
    page = open_explorer("#entity=p4")
    rows = page.locator(".data-table").last.locator("tr.fact", has_text="married to")
    rows.first.get_by_role("button", name="Reject").click()
    expect(rows.locator(".tag")).to_have_text(["rejected", "rejected"])
    mirror = client.post("/score", json={"facts": [make_fact_record(("p5", "married to", "p4"))]}).json()[0]
    assert (mirror["verdict"], mirror["covered_by"]) == ("rejected", make_fact_record(("p4", "married to", "p5")))
    rows.last.get_by_role("button", name="Undo").click()
    expect(rows.locator(".tag")).to_have_count(0)
    assert store.read_table().empty


def test_names_are_found_without_accents_and_with_typos_and_namesakes_differ(open_explorer):
    page = open_explorer("#verdicts")
    names = {"Zurich": "Zürich", "Sao Paulo": "São Paulo", "bogota": "Bogotá", "Untied States": "United States"}
    for text, name in names.items():
        page.locator("#search-input").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("h2")).to_have_text(name)
    page.locator("#search-input").fill("Valencia")
    expect(page.locator("#suggestions li:has-text('·') small")).to_have_text(["n4 · v1", "n5 · v2"])
    page.get_by_role("option", name="n5").click()
    expect(page.locator(".data-table").last.locator("td.entity")).to_have_text(["Valencia n5", "n5"])


def test_a_new_run_is_announced_and_keeps_the_verdict_of_a_removed_entity(open_explorer, service, edge_case_run, store):
    page = open_explorer("#entity=zrh")
    page.locator(".data-table").last.get_by_role("button", name="Reject").click()
    expect(page.locator(".tag")).to_have_text("rejected")
    with page.expect_response("**/about*"):
        page.get_by_role("link", name="Verdicts").click()
    expect(page.locator("h2")).to_have_text("Verdicts")
    expect(page.locator("#new-run")).to_be_hidden()
    factpath.load(edge_case_run).save(service.run_directory / "model")
    try:
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        page.get_by_role("button", name="Show the new run").click()
        row = page.locator("tr.fact")
        expect(row.locator("td.entity").first).to_have_text("Zürich no longer in the graph")
        expect(page.locator("#new-run")).to_be_hidden()
        row.locator("td.relation").click()
        expect(page.locator("tr.detail")).to_contain_text("The graph no longer has Zürich")
        row.get_by_role("button", name="Undo").click()
        row.get_by_role("button", name="Accept").click()
        expect(row.locator(".tag")).to_have_text("accepted")
        assert store.get_verdicts(CITY_FACTS[:1]) == ["accepted"]
    finally:
        service.model.save(service.run_directory / "model")


def test_a_slow_encoder_download_shows_a_message_and_blocks_nothing(open_explorer, monkeypatch):
    has_started = threading.Event()
    may_finish = threading.Event()

    def block_download(model_name):
        has_started.set()
        may_finish.wait(TIMEOUT_SECONDS)
        raise factpath.FactpathError(f"{model_name} cannot be downloaded.")

    monkeypatch.setattr(encoders, "_load_encoder", block_download)
    page = open_explorer("#ask=Who employs p5?")
    try:
        expect(page.locator("#progress")).to_contain_text("sentence encoder")
        assert has_started.wait(TIMEOUT_SECONDS)
        page.locator("#search-input").fill("Zürich")
        page.keyboard.press("Enter")
        expect(page.locator("h2")).to_have_text("Zürich")
        expect(page.locator("#progress")).to_be_hidden()
    finally:
        may_finish.set()


@pytest.mark.parametrize("width", [1200, 360])
def test_the_explorer_shows_an_entity_with_reasons_and_stores_verdicts(open_explorer, store, width):
    page = open_explorer(width=width)
    page.locator("#search-input").fill("林")
    page.get_by_role("option", name="林则徐").click()
    expect(page.locator("h2")).to_have_text("林则徐")
    row = page.locator("tr.fact").first
    row.locator("td.relation").click()
    expect(page.locator("mark")).to_have_text(list(ENTITY_NAMES.values()))
    expect(page.locator(".lane.path").first.locator(".edge")).to_have_text(["works at", "based in", "lies in"])
    row.get_by_role("button", name="Reject").click()
    expect(row.locator(".tag")).to_have_text("rejected")
    assert store.get_verdicts([NAMED_FACT]) == ["rejected"]
    page.reload()
    row.get_by_role("button", name="Undo").click()
    expect(row.get_by_role("button", name="Accept")).to_be_focused()
    assert store.read_table().empty
    page.get_by_label("What to predict").select_option(label="林则徐 → works at → ?")
    expect(row).to_contain_text("works at")
    for label in (SCRIPT_LABEL, IMAGE_LABEL, FORMULA_LABEL):
        page.locator("#search-input").fill(label)
        page.keyboard.press("Enter")
        expect(page.locator("h2")).to_have_text(label)
    page.locator("#search-input").fill("后来")
    page.get_by_role("option", name="Search the passages").click()
    expect(page.locator("blockquote p")).to_have_text(SENTENCE)


def test_a_list_is_reviewed_by_keyboard_and_exported(open_explorer, store):
    page = open_explorer()
    page.get_by_label("Filter").fill("国籍")
    page.locator("tr.fact button").first.focus()
    for key in ("Enter", "a", "r", "a", "ArrowUp", "u", "ArrowDown", "r"):
        page.keyboard.press(key)
    expect(page.locator("tr.fact").nth(3)).to_contain_text("rejected")
    expect(page.locator("tr.fact .tag")).to_have_text(["accepted", "rejected", "rejected"])
    page.get_by_role("link", name="Suspect facts").click()
    expect(page.get_by_role("button", name="Suspicion")).to_be_visible()
    suspects = read_escaped_csv(store.path.parent / "suspect_facts.csv")
    row = (suspects["against"] != "").argmax()
    page.locator("tr.fact .expander button").nth(row).click()
    expect(page.locator(".objections li")).to_have_count(len(suspects["against"][row].split(" | ")))
    page.get_by_role("link", name="Verdicts").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Accepted facts as CSV").click()
    missing_facts = read_escaped_csv(store.path.parent / "missing_facts.csv")
    assert build_fact_set(read_escaped_csv(Path(download.value.path()))) == build_fact_set(
        missing_facts[missing_facts["relation"] == CITIZEN_RELATION][:1]
    )
    page.get_by_label("Base IRI").fill("https://example.org/")
    for label, filename, expected_text in [
        ("SPARQL Update", "accepted.ru", "<https://example.org/"),
        ("Cypher", "accepted.cypher", "MERGE"),
    ]:
        with page.expect_download() as download:
            page.get_by_role("button", name=label).click()
        assert download.value.suggested_filename == filename
        assert expected_text in Path(download.value.path()).read_text("utf-8")


@needs_encoder
def test_the_predicted_answer_to_a_question_can_be_accepted(open_explorer, store):
    page = open_explorer()
    page.locator("#search-input").fill("林则徐的国籍是什么？")
    page.get_by_role("option", name="Ask").click()
    row = page.locator("tr.fact", has_text="predicted").first
    expect(row).to_contain_text("新西兰")
    row.locator(".tag").click()
    page.get_by_role("button", name="Accept").click()
    expect(page.locator(".predicted-step .tag")).to_have_text("accepted")
    assert store.get_verdicts([NAMED_FACT]) == ["accepted"]


@needs_encoder
def test_a_declined_question_marks_its_words_and_offers_readings_whose_query_can_be_edited(open_explorer):
    page = open_explorer("#ask=Which volcano lies in n1?", 360)
    expect(page.locator("h2 mark")).to_have_text("volcano")
    expect(page.locator("tr.fact")).to_have_count(0)
    page.locator(".readings a", has_text="lies in n1").first.click()
    expect(page.locator(".reading")).to_contain_text("You chose the reading")
    known_answers = page.locator("tr.fact:has(.tag[data-label=known]) td.entity")
    assert sorted(known_answers.all_inner_texts()) == ["Zürich", "c1", "c11", "c21"]
    page.get_by_text("Show or edit the SPARQL").click()
    run_query(page, page.get_by_label("SPARQL").input_value().replace(":n1>", ":us>"))
    expect(known_answers).to_have_text(["nyc"])


@needs_encoder
def test_questions_give_counts_and_booleans_and_tell_namesakes_apart(open_explorer, client):
    page = open_explorer("#ask=What does Valencia lie in?")
    known_cells = page.locator("tr.fact:has(.tag[data-label=known]) td.entity")
    expect(known_cells).to_have_count(4)
    assert sorted(known_cells.all_inner_texts()) == ["Valencia n4", "Valencia n5", "n4", "n5"]
    open_explorer("#ask=Is p4 married to p5?")
    expect(page.locator(".headline")).to_have_text("Yes Known")
    open_explorer("#ask=How many lie in n1?")
    expect(page.locator(".headline")).to_contain_text(["4 in the graph", "expected"])
    [answer] = client.post("/ask", json={"question": "How many lie in n1?"}).json()["answers"]
    assert (answer["answer"], answer["fact"], answer["is_entity"]) == ("4", None, False)


def run_query(page, sparql):
    page.get_by_label("SPARQL").fill(sparql)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_label("SPARQL")).to_have_js_property("defaultValue", sparql)


def test_query_rows_equal_those_of_the_python_api(client, service):
    sparql = f"SELECT ?person ?height ?unbound WHERE {{ ?person {CITIZEN_TERM} <n1> ; <height> ?height }}"
    expected = service.model.query(sparql, top=3)
    response = client.post("/query", json={"sparql": sparql, "top": 3}).raise_for_status().json()
    rows = [
        (*(value and value["value"] for value in row["values"]), row["probability"], row["origin"])
        for row in response["rows"]
    ]
    assert rows == list(expected.drop(columns="reasons").itertuples(index=False, name=None))
    assert response["known_row_count"] == (expected["origin"] == "graph").sum() < len(rows)
    assert "read-only" in client.post("/query", json={"sparql": "CLEAR ALL"}).json()["detail"]


@pytest.mark.parametrize("width", [1200, 360])
def test_a_proof_separates_known_from_predicted_facts_which_can_be_accepted(open_explorer, store, width):
    page = open_explorer("#query", width)
    run_query(page, f"SELECT ?country WHERE {{ <p52> <married to> ?spouse . ?spouse {CITIZEN_TERM} ?country }}")
    row = page.locator("tr.fact").first
    expect(row).to_contain_text("新西兰")
    row.locator(".tag", has_text="predicted").click()
    expect(page.locator(".proof .node")).to_have_text(["p52", "林则徐", "新西兰"])
    expect(page.locator(".proof .edge small")).to_contain_text(["known", "predicted, "])
    expect(page.locator(".predicted-step .lane.path").first).to_be_visible()
    page.get_by_role("button", name="Accept").click()
    expect(page.locator(".predicted-step .tag")).to_have_text("accepted")
    assert store.get_verdicts([NAMED_FACT]) == ["accepted"]


def test_counts_booleans_labels_and_errors_of_queries(open_explorer):
    page = open_explorer("#query")
    run_query(page, f"SELECT (COUNT(DISTINCT ?person) AS ?n) WHERE {{ ?person {CITIZEN_TERM} <{NAMED_FACT[2]}> }}")
    known_count, expected_count = map(float, page.locator(".headline b").all_inner_texts())
    assert known_count == sum(fact[1:] == NAMED_FACT[1:] for fact in INPUT_FACTS) < expected_count
    for pattern, expected_text in [
        ("<c1> <lies in> <n1>", "Yes Known"),
        ("<c1> <lies in> <n2>", "No The graph has no such facts"),
        (f"<p53> {CITIZEN_TERM} <{NAMED_FACT[2]}>", "Yes Predicted, not known"),
    ]:
        run_query(page, f"ASK {{ {pattern} }}")
        expect(page.locator(".headline")).to_contain_text(expected_text)
    run_query(page, f"SELECT * WHERE {{ <c0> <lies in> ?country . BIND('{IMAGE_LABEL}' AS ?text) }}")
    expect(page.locator("tr.fact").first.locator("td.entity")).to_have_text([SCRIPT_LABEL, IMAGE_LABEL])
    run_query(page, "SELECT ?x WHERE {")
    expect(page.locator("#view .warning")).to_be_visible()
    expect(page.get_by_label("SPARQL")).to_have_value("SELECT ?x WHERE {")


def test_the_page_prompts_for_the_token(edge_case_run, browser):
    with (
        run_service(edge_case_run, access_policy=AccessPolicy("s3cret")) as url,
        open_checked_page(browser) as open_page,
    ):
        page = open_page(url)
        page.get_by_label("needs its token").fill("s3cret")
        page.keyboard.press("Enter")
        page.get_by_label("Filter").fill(f"{FORMULA_LABEL} 国籍")
        expect(page.locator("tr.fact").first).to_contain_text(ACCEPTED_FACT[2])
