import pytest
from graphs import write_facts

from factpath import FactpathError
from factpath.questions import question_sets
from factpath.questions.detectors.pretrained_vectors import PretrainedVectors
from factpath.questions.simple_questions import read_simple_questions


def test_published_form_is_read_with_masks_candidates_and_splits(tmp_path):
    url_prefix = "www.freebase.com"
    for split, subject, question in [
        ("train", "01", "Who wrote The Sea?"),
        ("valid", "02", "who wrote ash"),
        ("test", "03", "who wrote it"),
    ]:
        write_facts(
            tmp_path / f"annotated_fb_data_{split}.txt",
            [(f"{url_prefix}/m/{subject}", f"{url_prefix}/book/author", f"{url_prefix}/m/09", question)],
        )
    with pytest.raises(FactpathError, match="has no file that matches"):
        read_simple_questions(tmp_path)
    subject_relations = [("01", "author"), ("01", "genre"), ("02", "author")]
    write_facts(
        tmp_path / "freebase-subsets/freebase-FB2M.txt",
        [
            (f"{url_prefix}/m/{subject}", f"{url_prefix}/book/{relation}", f"{url_prefix}/m/08 {url_prefix}/m/09")
            for subject, relation in subject_relations
        ],
    )
    names = [("01", "sea"), ("01", "the sea"), ("02", "Ash")]
    write_facts(
        tmp_path / "FB5M.name.txt",
        [(f"<fb:m.{subject}>", "<fb:type.object.name>", f'"{name}"', ".") for subject, name in names],
    )
    questions = read_simple_questions(tmp_path)
    assert questions.table["masked"].tolist() == ["who wrote <e>", "who wrote <e>", "who wrote it"]
    assert questions.relations["label"].tolist() == ["/book/author", "/book/genre"]
    assert questions.candidate_matrix.toarray().tolist() == [[True, True], [True, False], [False, False]]
    assert [rows.tolist() for rows in question_sets.get_published_split(questions)] == [[0], [1], []]
    pretrained_vectors = PretrainedVectors.from_factorization(questions, 8, 0)
    assert (
        pretrained_vectors.relations[0] @ pretrained_vectors.words["author"]
        > pretrained_vectors.relations[1] @ pretrained_vectors.words["author"]
    )
