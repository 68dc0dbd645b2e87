"""Question answering with a trained model. Tests that need an encoder are skipped without FACTPATH_TEST_ENCODER."""

import json
import shutil

import pytest
from corpora import SAMPLE_DIRECTORY, get_env_or_skip, write_documents
from graphs import get_tracked_runs, read_run_metrics, write_facts

import factpath
from factpath import FactpathError

PEOPLE = [
    "Ada Quill",
    "Bruno Sévigny",
    "Chandra Rao",
    *(f"Person {index}" for index in range(3, 38)),
    "Jo March",
    "Jo March",
]
FILMS = ["Night Harbour", "Paper Moon Rising", *(f"Film {index}" for index in range(2, 80))]


@pytest.fixture(scope="module")
def run_film_pipeline(tmp_path_factory, run_in_process):
    """A function that runs the pipeline on a small graph of films, in which Bruno's nationality is missing."""
    get_env_or_skip("FACTPATH_TEST_ENCODER")
    directory = tmp_path_factory.mktemp("films")
    facts = [
        (f"f{film}", relation, f"p{(film + offset) % 40}")
        for film in range(80)
        for relation, offset in (("directed_by", 0), ("R17", 7))
    ]
    facts += [(f"p{person}", "birthPlace", f"c{person % 8}") for person in range(40)]
    facts += [(f"p{person}", "nationality", f"n{person % 4}") for person in range(40) if person not in (1, 39)]
    facts += [(f"p{person}", "mentors", f"p{person + 1}") for person in range(39)]
    nodes = [("id", "name", "type")]
    for id_prefix, entity_type, names in [
        ("p", "person", PEOPLE),
        ("f", "film", FILMS),
        ("c", "city", "ABCDEFGH"),
        ("n", "country", "WXYZ"),
    ]:
        nodes += [
            (f"{id_prefix}{index}", name if len(name) > 1 else f"{name}land {id_prefix}", entity_type)
            for index, name in enumerate(names)
        ]
    options = {
        "nodes": [str(write_facts(directory / "nodes.tsv", nodes))],
        "text": [str(write_documents(directory / "text.jsonl", ["Ada Quill shot Night Harbour in a week."]))],
    }

    def run_pipeline(output_name, **extra_options):
        facts_path = write_facts(directory / "facts.tsv", facts)
        return run_in_process(facts_path, directory / output_name, **options, **extra_options)

    return run_pipeline


@pytest.fixture(scope="module")
def film_output_directory(run_film_pipeline):
    return run_film_pipeline("zero_shot")


@pytest.fixture(scope="module")
def film_model(film_output_directory):
    return factpath.load(film_output_directory)


@pytest.mark.parametrize(
    ("question", "expected_answers"),
    [
        ("Who directed Night Harbour?", {"p0"}),
        ("What did Ada Quill direct?", {"f0", "f40"}),
        ("which films were directed by ADA_QUILL", {"f0", "f40"}),
        ("Where was bruno sevigny born?", {"c1"}),
        ("Who directed the film Nigth Harbour?", {"p0"}),
        ("Who mentors Chandra Rao?", {"p1"}),
        ("Whom does Chandra Rao mentor?", {"p3"}),
        ("What is the nationality of the director of Night Harbour?", {"n0"}),
        ("Where was Night Harbour's director born?", {"c0"}),
        ("Night Harbour的导演是谁？", {"p0"}),
        ("Ada Quill导演了哪些电影？", {"f0", "f40"}),
    ],
)
def test_ask_returns_known_answers_with_probability_one(film_model, question, expected_answers):
    answers = film_model.ask(question)
    assert set(answers["answer"]) == expected_answers, answers.attrs
    assert set(zip(answers["origin"], answers["probability"], strict=True)) == {("graph", 1)}


def test_reasons_contain_the_answer_path_and_its_passages(film_model):
    path, passage = film_model.ask("What is the nationality of the director of Night Harbour?")["reasons"][0].split(
        " | "
    )
    assert path == "Night Harbour -[directed_by]-> Ada Quill -[nationality]-> Wland n"
    assert passage == "“Ada Quill shot Night Harbour in a week.” [d0]"


def test_a_missing_fact_is_predicted(film_model):
    expected = film_model.predict(head="p1", relation="nationality").iloc[0]
    for question, known_steps in (
        ("What is Bruno Sévigny's nationality?", ""),
        (
            "What is the nationality of the director of Paper Moon Rising?",
            "Paper Moon Rising -[directed_by]-> Bruno Sévigny | ",
        ),
    ):
        top_answer = film_model.ask(question).iloc[0]
        assert top_answer[["answer", "origin"]].tolist() == ["n1", "predicted"]
        assert top_answer["probability"] == pytest.approx(expected["probability"], rel=1e-4)
        assert top_answer["reasons"].startswith(known_steps + expected["reasons"])


def test_a_namesake_without_a_known_answer_gets_a_predicted_one(film_model):
    answers = film_model.ask("What is the nationality of Jo March?")
    assert answers[["head", "answer", "origin"]].to_numpy().tolist()[:2] == [
        ["p38", "n2", "graph"],
        ["p39", "n3", "predicted"],
    ]


@pytest.mark.parametrize(
    ("question", "warning_pattern"),
    [
        ("Who directed Nightly Arbours?", "Similar names: 'Night Harbour'"),
        ("How tall is Ada Quill?", "Not understood in this graph: 'How tall'"),
        ("Night Harbour的主演是谁？", "Not understood in this graph: '主演'"),  # in isolation, it is encoded like 导演
    ],
)
def test_unmatched_question_returns_no_rows_and_warns_with_the_reason(film_model, question, warning_pattern):
    with pytest.warns(UserWarning, match=warning_pattern):
        answers = film_model.ask(question)
    assert answers.empty
    assert list(answers) == ["answer", "probability", "origin", "reasons", "answer_name", "head", "relation", "tail"]


@pytest.mark.parametrize("question", ["", None, "a " * 200])
def test_invalid_question_raises(model, question):
    with pytest.raises(FactpathError, match="must be text"):
        model.ask(question)


def test_ask_command_prints_json_answers_and_the_parse(film_output_directory, command):
    process = command("ask", film_output_directory, "Who directed Night Harbour?", "--json")
    assert [row["answer"] for row in json.loads(process.stdout)] == ["p0"]
    assert "Read as: anything that Night Harbour is directed by" in process.stderr


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_training_questions_enable_a_relation_with_an_opaque_label(run_film_pipeline, film_model, tmp_path):
    templates = ["Who did the stunts in {}?", "Who was the stunt double for {}?", "Who performed the stunts of {}?"]
    rows = [
        ("question", "answer"),
        *((templates[film % 3].format(FILMS[film]), PEOPLE[film + 7]) for film in range(2, 14)),
    ]
    rows.append(("Who is the mentor of Person 9?", "Person 10"))
    output_directory = run_film_pipeline("trained", questions=[str(write_facts(tmp_path / "questions.tsv", rows))])
    trained_model = factpath.load(shutil.copytree(output_directory / "model", tmp_path / "moved"))
    question = "Who did stunts for Night Harbour?"
    assert film_model.ask(question)["answer"].tolist() != ["p7"]
    assert trained_model.ask(question)["answer"].tolist() == ["p7"]
    assert trained_model.ask("Who directed Night Harbour?")["answer"].tolist() == ["p0"]
    assert trained_model.ask("Who is the mentor of the mentor of Person 9?")["answer"].tolist() == ["p11"]


def test_questions_pipeline_runs_on_the_sample_with_joint_vectors(tmp_path, run_in_process):
    get_env_or_skip("FACTPATH_TEST_ENCODER")
    parameters = "seeds=2,joint.schedule.epochs=1,adapters.hidden=8,adapters.schedule.epochs=1,balance.curve=[50,100]"
    output_directory = run_in_process(SAMPLE_DIRECTORY, tmp_path / "out", parameters, "questions")
    metrics = read_run_metrics(output_directory)
    page = (output_directory / "results/results.html").read_text()
    assert metrics["default_detector.test.detection.micro_all"] > metrics["random.test.detection.micro_all"] + 0.3
    assert metrics["default_detector.test.end_to_end.accuracy"] > 0.4
    assert "hr_bilstm.test.detection.seen_rate_deviation" in metrics
    assert all(
        title in page
        for title in ("Relation detection", "end to end", "most frequent errors", "by PCA", "training relations")
    )
    assert "general (joint)" in (output_directory / "results/relation_vectors.svg").read_text()
    assert "adversarial_adapter" in {run.data.tags.get("model") for run in get_tracked_runs(output_directory)[1]}
