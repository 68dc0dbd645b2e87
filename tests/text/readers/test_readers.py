import gzip
import io
import json
import tracemalloc
import zipfile

import pandas as pd
import pytest
from corpora import SAMPLE_DIRECTORY, write_table_directory
from graphs import make_tar_archive
from hypothesis import given
from hypothesis import strategies as st

from factpath import FactpathError
from factpath.io import streams
from factpath.io.streams import RejectedRecord
from factpath.text.readers.corpus import read_corpus_tables
from factpath.text.readers.formats import read_documents
from factpath.text.sentences import MAX_PASSAGE_CHARACTERS, find_passage_spans, find_sentence_spans

ROWS = [
    {"id": "007", "title": "Café", "text": 'He said "yes", twice.'},
    {"id": "b", "title": "福州", "text": "闽江下游。"},
]
JSON_LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
NITF = (SAMPLE_DIRECTORY / "text/news-01.xml").read_bytes()


def write_and_read(directory, name, content, encoding="utf-8"):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_documents([directory / name], encoding=encoding))


def make_zip_archive(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member_content in files.items():
            archive.writestr(name, member_content)
    return content.getvalue()


def make_wiki_dump(*pages):
    elements = "".join(
        f"<page><title>{title}</title><ns>0</ns><revision><text>{text}</text></revision></page>\n"
        for title, text in pages
    )
    return f"<mediawiki>\n{elements}</mediawiki>"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n").rstrip()),
        ("a.txt", JSON_LINES.encode("utf-16")),
        ("a.jsonl.gz", gzip.compress(JSON_LINES.encode(), mtime=0)),
        ("a.json", json.dumps(ROWS, indent=2)),
        ("a.json", "[\n" + JSON_LINES.replace("}\n", "},\n") + "]"),
        ("a.csv", pd.DataFrame(ROWS).rename(columns=str.upper).to_csv(index=False, sep=";").encode("utf-8-sig")),
        ("a.csv", "Export of May\n\n" + pd.DataFrame(ROWS).to_csv(index=False) + " \n,,\n"),
        ("a.tsv", pd.DataFrame(ROWS).to_csv(index=False, sep="\t")),
        ("a.txt", "".join("\t".join(row.values()) + "\r" for row in ROWS)),
        ("a.parquet", pd.DataFrame(ROWS).to_parquet()),
        (
            "a.tgz",
            gzip.compress(make_tar_archive("w", {"x/a.jsonl": JSON_LINES.encode(), "x/._a.jsonl": b"\0"}), mtime=0),
        ),
        ("a.zip", make_zip_archive({"a.jsonl": JSON_LINES, "__MACOSX/a": "x"})),
    ],
    ids=range(12),
)
def test_all_table_formats_yield_the_same_documents(tmp_path, name, content):
    assert [
        {key: getattr(document, key) for key in ROWS[0]} for document in write_and_read(tmp_path, name, content)
    ] == ROWS


def test_malformed_records_are_rejected_with_location_and_reason(tmp_path):
    malformed_lines = [
        b'{"text": "cut',
        b'{"id": 1}',
        b'{"text": "caf\xe9"}',
        b'{"text": "\\ud800"}',
        b'{"a":' * 100_000,
    ]
    (tmp_path / "a.jsonl").write_bytes(JSON_LINES.encode() + b"\n".join(malformed_lines))
    corpus = write_table_directory(tmp_path / "corpus", read_corpus_tables([tmp_path / "a.jsonl"], "utf-8"))
    rejects = corpus.read_table("rejects")
    assert rejects["place"].str.removeprefix(f"{tmp_path}/a.jsonl, line ").tolist() == list("34567")
    assert rejects["cause"].str.extract("(JSON|no text|encoding|nested)")[0].tolist() == [
        "JSON",
        "no text",
        "encoding",
        "encoding",
        "nested",
    ]
    assert corpus.summary["rows"] == {"articles": 2, "passages": 2, "facts": 0, "rejects": 5}


def test_a_wrong_encoding_raises_and_names_the_option(tmp_path):
    (tmp_path / "a.txt").write_bytes("福州是福建省的省会。".encode("gb18030"))
    with pytest.raises(FactpathError, match="--encoding"):
        list(read_corpus_tables([tmp_path / "a.txt"], "utf-8"))
    assert next(read_documents([tmp_path / "a.txt"], encoding="gb18030")).text == "福州是福建省的省会。"
    latin1_article = NITF.decode().replace("UTF-8", "ISO-8859-1").replace("Lisbon", "Lisboã").encode("latin-1")
    assert "Lisboã" in write_and_read(tmp_path, "a.xml", latin1_article)[0].text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl.gz", gzip.compress(JSON_LINES.encode() * 50, mtime=0)[:-9]),
        ("a.tar", make_tar_archive("w", {"1.xml": NITF, "2.xml": NITF})[: 512 + -(-len(NITF) // 512) * 512]),
        ("a.tar", make_tar_archive("w", {"1.xml": NITF})[:700]),
        ("a.tgz", gzip.compress(make_tar_archive("w", {"1.xml": NITF}), mtime=0)[:-4]),
        ("a.zip", make_zip_archive({"1.xml": NITF})[:-30]),
        ("a.xml", make_wiki_dump(("A", "a"), ("B", "b"))[:-13]),
        ("a.xml", make_wiki_dump(("A", "a"), ("B", "b"))[:-30]),
        ("a.json", json.dumps(ROWS, indent=2)[:-5]),
    ],
    ids=range(8),
)
def test_a_truncated_file_raises(tmp_path, name, content):
    with pytest.raises(FactpathError, match="truncated"):
        write_and_read(tmp_path, name, content)


def test_a_record_over_the_length_limit_raises(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_RECORD_LENGTH", 1000)
    with pytest.raises(FactpathError, match="over the limit"):
        write_and_read(tmp_path, "a.jsonl", '{"text": "' + "a" * 2000)


def test_memory_does_not_grow_with_the_file(tmp_path):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress((json.dumps({"text": "word " * 400}) + "\n").encode() * 10_000))
    tracemalloc.start()
    document_count = sum(1 for _ in read_documents([tmp_path / "a.jsonl.gz"]))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert document_count == 10_000
    assert peak_bytes < 4e6  # a fifth of the text


def test_nitf_articles_are_parsed_and_malformed_ones_rejected(tmp_path):
    duplicated_lead = NITF.replace(
        b"<body.content>", b'<body.content><block class="lead_paragraph"><p>Again.</p></block>'
    )
    external_entity = b'<!DOCTYPE nitf [<!ENTITY x SYSTEM "secret.txt">]>' + NITF[NITF.index(b"<nitf") :].replace(
        b"Lisbon", b"&x;"
    )
    article, rejection, truncated_article = write_and_read(
        tmp_path,
        "a.tar",
        make_tar_archive("w", {"1.xml": duplicated_lead, "2.xml": external_entity, "3.xml": NITF[:300]}),
    )
    assert (article.id, article.title) == ("news-01", "Rail Freight Returns to the Iberian Line")
    assert [paragraph[:10] for paragraph in article.text.split("\n")] == ["Freight tr", "It reached"]
    assert rejection == RejectedRecord(f"{tmp_path}/a.tar: 2.xml, line 1", "not well-formed XML")
    assert "3.xml" in truncated_article.source_location


def test_wikipedia_pages_yield_text_links_facts_and_redirects(tmp_path):
    berlin = (
        "{{Infobox city|name=柏林市|image=A.jpg|country=[[德國|聯邦]]&lt;ref&gt;[[注]]&lt;/ref&gt;"
        "|mayor1=甲&lt;br&gt;乙}}\n"
        "'''柏林'''（{{lang-en|Berlin}}）是[[File:A.jpg|[[圖]]]][[德國#歷史|德國]]的-{zh-hans:首都;zh-hant:京城}-。\n"
        "== 參考資料 ==\n書\n[[Category:城市]] [[en:berlin_city]]"
    )
    page, rejection, redirect = write_and_read(
        tmp_path, "a.xml", make_wiki_dump(("柏林", berlin), ("壞", "a & b"), ("伯林", "#重定向 [[柏林]]"))
    )
    assert (page.text, page.language, page.translation) == ("柏林（Berlin）是德国的首都。", "zh", "Berlin city")
    assert [(page.text[start:end], target) for start, end, target in page.links] == [("德国", "德国")]
    assert [fact[1:] for fact in page.facts] == [
        ("country", "德国", True),
        ("mayor", "甲", False),
        ("mayor", "乙", False),
    ]
    assert page.names == ["Berlin", "柏林市"]
    assert rejection.source_location.endswith("line 7")
    assert (redirect.title, redirect.redirect) == ("伯林", "柏林")


def test_baike_pages_and_duie_records_yield_facts(tmp_path):
    page = (
        "收藏\n查看我的收藏\n\n\n\n闽江\n（福建河流）\n编辑\n锁定\n\n"
        "本词条缺少名片图，赶紧来编辑吧！\n\n闽江是福建最大的河流。[1] \n\n\n"
        "外文名\n\nMin River\n\n流  经\n\n南平、福州\n\n\n"
        "目录\n\n1\n水文\n\n闽江水文\n编辑\n\n水量很大。\n\n参考资料\n\n1.\n某书\n"
    )
    [document] = write_and_read(tmp_path, "a.txt", page)
    assert (document.title, document.text, document.names) == (
        "闽江（福建河流）",
        "闽江是福建最大的河流。\n水量很大。",
        ["Min River"],
    )
    assert [fact[1:3] for fact in document.facts] == [("流经", "南平"), ("流经", "福州")]
    rows = [
        {"text": "甲生于乙", "spo_list": [{"subject": "甲", "predicate": "出生地", "object": tail}]}
        for tail in ("乙", {"@value": "乙"})
    ]
    sentences = write_and_read(tmp_path, "a.json", "\n".join(map(json.dumps, rows)))
    assert [document.facts for document in sentences] == [[("甲", "出生地", "乙", False)]] * 2


def test_nyt10_lines_yield_labeled_sentences_with_links(tmp_path):
    line = "m.01\tm.02\tlos_angeles\tlos_angeles_lakers\t/a/b\t"
    line += "the los_angeles lakers of los_angeles -lrb- won{}###END###\n"
    for sentence in write_and_read(tmp_path, "test.txt", line.format(" ") + line.format("\t")):
        assert (sentence.text, sentence.label, sentence.is_test) == (
            "the los angeles lakers of los angeles ( won",
            "/a/b",
            True,
        )
        assert sentence.links == [(26, 37, "/m/01"), (4, 22, "/m/02")]


def test_plain_text_yields_a_title_and_unwrapped_sentences(tmp_path):
    [document] = write_and_read(
        tmp_path, "story.txt", "A Title\n\nMr. Gray met J. Doe in the U.S. Army, and\nleft. Then it rained.\n"
    )
    assert (document.id, document.title) == ("story", "A Title")
    assert [document.text[start:end] for start, end in find_sentence_spans(document.text)] == [
        "A Title",
        "Mr. Gray met J. Doe in the U.S. Army, and left.",
        "Then it rained.",
    ]


@given(st.lists(st.sampled_from(["Aa. ", "。", "\n", " ", "b" * 700, "c d " * 90, "Mr."]), max_size=30).map("".join))
def test_passages_cover_the_text_within_the_length_limit(text):
    passages = [text[start:end] for start, end in find_passage_spans(text)]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(0 < len(passage) <= MAX_PASSAGE_CHARACTERS for passage in passages)
