"""The report, in headless Chromium."""

import pandas as pd
import pytest
from browsers import CHROMIUM_PATH, launch_browser, open_checked_page
from edge_cases import CITIZEN_RELATION, ENTITY_NAMES, FORMULA_LABEL, IMAGE_LABEL, SCRIPT_LABEL, SENTENCE
from playwright.sync_api import expect

from factpath.report.run_page import FactLists, ReportMetrics, render_run_page
from factpath.report.spreadsheets import read_escaped_csv

pytestmark = pytest.mark.skipif(not CHROMIUM_PATH, reason="needs chromium")


@pytest.fixture(scope="module")
def browser():
    with launch_browser() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    with open_checked_page(browser) as navigate_to:
        yield navigate_to


@pytest.mark.parametrize("width", [1200, 360])
def test_the_report_filters_and_draws_paths_with_labels_as_text(open_page, edge_case_run, width):
    page = open_page((edge_case_run / "report.html").as_uri(), width)
    missing_section = page.locator("#missing")
    for label in (SCRIPT_LABEL, IMAGE_LABEL, FORMULA_LABEL, "'@marked", "007", "林则徐"):
        missing_section.get_by_label("Filter").fill(f"{label} 国籍")
        missing_section.locator("tr.fact").first.click()
        expect(missing_section.locator("tr.fact").first.get_by_text(label, exact=True)).to_be_visible()
        expect(missing_section.locator(".node:visible").get_by_text(label, exact=True).first).to_be_visible()
    expect(missing_section.locator(".lane.path").first.locator(".edge")).to_have_text(
        ["works at", "based in", "lies in"]
    )
    expect(missing_section.locator("blockquote p")).to_have_text(SENTENCE)
    expect(missing_section.locator("mark")).to_have_text(list(ENTITY_NAMES.values()))
    expect(page.locator("#relations tr", has_text=CITIZEN_RELATION)).to_contain_text("popularity")
    expect(page.locator("#mirrors tr.fact")).to_contain_text("married to")
    page.locator("#suspects tr.fact").first.click()
    expect(page.locator("#suspects h4").first).to_have_text("Against it")
    suspect_count = len(read_escaped_csv(edge_case_run / "suspect_facts.csv"))
    expect(page.locator(".cards")).to_contain_text(f"{suspect_count:,} suspect facts")
    expect(page.locator("#suspects .table-footer")).to_contain_text(f"of {min(suspect_count, 200)}")
    expect(page.locator("#quality")).to_contain_text("Of ten suggestions at 80%, about eight should be true.")
    expect(page.locator("#changes")).to_have_count(0)


@pytest.mark.parametrize("width", [1200, 360])
def test_the_report_lists_duplicates_with_labels_as_text(open_page, model, tmp_path, width):
    relations = [{"relation": "knows", "facts": 1, "example": ["p2", "p3"], "notes": []}]
    summary = {"facts": 1, "entities": 2, "relations": 1, "by_relation": relations}
    empty_table = pd.DataFrame(columns=["head", "relation", "tail", "probability", "suspicion", "model", "verdict"])
    duplicates = pd.DataFrame(
        {
            "entity": [f"id{index}" for index in range(201)],
            "duplicate": IMAGE_LABEL,
            "entity_name": SCRIPT_LABEL,
            "duplicate_name": IMAGE_LABEL,
            "probability": 0.75,
            "reason": f"They share 1 neighbour: {SCRIPT_LABEL}.",
        }
    )
    content = render_run_page(
        model,
        ReportMetrics(summary, {}, empty_table, empty_table),
        FactLists(*[empty_table] * len(FactLists._fields)),
        None,
        empty_table,
        duplicates=duplicates,
    )
    (tmp_path / "report.html").write_bytes(content.encode())
    section = open_page((tmp_path / "report.html").as_uri(), width).locator("#duplicates")
    expect(section).to_contain_text("the first 200 of 201")
    section.get_by_label("Filter").fill("id123")
    expect(section.locator("td")).to_contain_text([f"{SCRIPT_LABEL}id123", IMAGE_LABEL, "75%", SCRIPT_LABEL])


def test_the_report_renders_5000_relations_without_metrics(open_page, model, tmp_path):
    relations = [
        {"relation": f"/a/long/path{'/on' * 40}/{index}", "facts": index, "example": ["p2", "p3"], "notes": []}
        for index in range(5000)
    ]
    summary = {"facts": 1, "entities": 2, "relations": 5000, "by_relation": relations}
    empty_table = pd.DataFrame(columns=["head", "relation", "tail", "probability", "suspicion", "model", "verdict"])
    content = render_run_page(
        model, ReportMetrics(summary, {}, empty_table, empty_table), FactLists(*[empty_table] * 4), None, empty_table
    )
    (tmp_path / "report.html").write_bytes(content.encode())
    page = open_page((tmp_path / "report.html").as_uri(), 360)
    expect(page.locator("#quality")).to_contain_text("no facts were hidden")
    expect(page.locator("#relations")).to_contain_text("25 of 5,000")
    page.locator("#relations").get_by_label("Filter").fill("/1234")
    expect(page.locator("#relations tbody tr")).to_contain_text(["too few facts to tell"])


def test_the_report_sorts_and_lists_confirmed_predictions(open_page, second_run):
    page = open_page((second_run / "report.html").as_uri())
    expect(page.locator("#changes")).to_contain_text("2 of the last run's")
    expect(page.locator("#changes")).to_contain_text("Rejected: 1.")
    expect(page.locator("#changes tr", has_text=FORMULA_LABEL)).to_contain_text("confirmed")
    missing_section = page.locator("#missing")
    missing_facts = read_escaped_csv(second_run / "missing_facts.csv")
    missing_section.get_by_role("button", name="Probability").click()
    probabilities = [float(gauge.get_attribute("title")) for gauge in missing_section.locator(".gauge").all()]
    assert probabilities == pytest.approx(sorted(missing_facts["probability"])[:25], abs=1e-4)
    missing_section.get_by_label("Probability at least").fill("50")
    lowest_probability = missing_facts["probability"][missing_facts["probability"] >= 0.5].min()
    assert float(missing_section.locator(".gauge").first.get_attribute("title")) == round(lowest_probability, 4)
    missing_section.get_by_role("combobox", name="Since last run").select_option("kept")
    assert set(missing_section.locator(".tag").all_inner_texts()) == {"kept"}
