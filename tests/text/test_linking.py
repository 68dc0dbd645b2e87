import pytest
from corpora import get_env_or_skip, make_corpus, make_named_graph, write_table_directory

from factpath import FactpathError
from factpath.text.extraction.distant_supervision import format_nyt10_files, label_pairs
from factpath.text.mentions import link_corpus
from factpath.text.readers.formats import read_documents
from factpath.text.recognition import MentionOptions, load_spacy_pipeline

GRAPH = make_named_graph(
    [
        ("/m/0or", "contains", "/m/0p1"),
        ("/m/0me", "contains", "/m/0p2"),
        ("/m/0fr", "contains", "/m/0pa"),
        ("/m/0fr", "capital", "/m/0pa"),
        ("/m/0j1", "born in", "/m/0ny"),
        ("/m/0j2", "in", "/m/0as"),
        ("/m/0cn", "capital", "/m/0bj"),
    ],
    nodes=[
        ("/m/0or", "Oregon"),
        ("/m/0me", "Maine"),
        ("/m/0p1", "Portland"),
        ("/m/0p2", "Portland"),
        ("/m/0fr", "France", "法国"),
        ("/m/0pa", "Paris", "", "city"),
        ("/m/0j1", "Jordan", "", "person"),
        ("/m/0j2", "Jordan", "", "country"),
        ("/m/0cn", "China", "中国"),
        ("/m/0bj", "Beijing", "北京|Peking"),
    ],
)


def link_documents(directory, documents, **options):
    options = MentionOptions(**{"en": None, "zh": None, "matcher": True} | options)
    return write_table_directory(directory / "linked", link_corpus(make_corpus(directory, documents), GRAPH, options))


def read_mentions(sentences):
    return [
        [(row.text[mention["start"] : mention["end"]], mention["entity"]) for mention in row.mentions]
        for row in sentences.read_table("sentences").itertuples()
    ]


def test_context_decides_and_doubt_leaves_unlink_documents(tmp_path):
    documents = [
        "Portland is wet, like all of Oregon.",
        "Maine loves Portland.",
        "Portland is a name.",
        {"id": "Maine", "title": "Maine", "text": "Its largest city is Portland."},
        {"text": "It lies west.", "links": [{"start": 0, "end": 2, "target": "m.0p1"}]},
    ]
    assert read_mentions(link_documents(tmp_path, documents)) == [
        [("Portland", "/m/0p1"), ("Oregon", "/m/0or")],
        [("Maine", "/m/0me"), ("Portland", "/m/0p2")],
        [("Portland", "")],
        [("Portland", "/m/0p2")],
        [("It", "/m/0p1")],
    ]


def test_the_english_pipeline_provides_spans_and_types(tmp_path):
    documents = [
        "The king flew home to Jordan.",
        "Mr. Jordan said that he was tired.",
        "The singer Paris Jackson smiled.",
    ]
    sentences = link_documents(tmp_path, documents, en=get_env_or_skip("FACTPATH_TEST_SPACY_EN"))
    assert read_mentions(sentences) == [[("Jordan", "/m/0j2")], [("Jordan", "/m/0j1")], [("Paris Jackson", "")]]


def test_the_chinese_pipeline_splits_sentences_and_finds_names_without_the_matcher(tmp_path):
    sentences = link_documents(
        tmp_path,
        ["北京是中国的首都。周恩来曾经去了法国。"],
        zh=get_env_or_skip("FACTPATH_TEST_SPACY_ZH"),
        matcher=False,
    )
    assert read_mentions(sentences) == [[("北京", "/m/0bj"), ("中国", "/m/0cn")], [("周恩来", ""), ("法国", "/m/0fr")]]


def test_a_missing_pipeline_raises_with_the_download_command():
    with pytest.raises(FactpathError, match="spacy download xx_none"):
        load_spacy_pipeline("xx_none")


def test_pairs_are_labeled_by_the_graph_and_round_trip_through_nyt10(tmp_path):
    pairs = write_table_directory(
        tmp_path / "pairs", label_pairs(link_documents(tmp_path, ["Paris (France) is big.", "中国和法国。"]), GRAPH)
    )
    expected_facts = [
        ("/m/0pa", "NA", "/m/0fr"),
        ("/m/0fr", "capital", "/m/0pa"),
        ("/m/0fr", "contains", "/m/0pa"),
        ("/m/0cn", "NA", "/m/0fr"),
        ("/m/0fr", "NA", "/m/0cn"),
    ]
    assert (
        list(pairs.read_table("pairs", columns=["head", "relation", "tail"]).itertuples(index=False)) == expected_facts
    )
    files = {name: "".join(lines) for name, lines in format_nyt10_files(pairs).items()}
    assert files["train.txt"].startswith("m.0pa\tm.0fr\tparis\tfrance\tNA\tparis ( france ) is big . ###END###\n")
    assert files["relation2id.txt"] == "NA 0\ncapital 1\ncontains 2\n"
    (tmp_path / "train.txt").write_text(files["train.txt"])
    parsed_facts = [
        (document.links[0].target, document.label, document.links[1].target)
        for document in read_documents([tmp_path / "train.txt"])
    ]
    assert parsed_facts == expected_facts
