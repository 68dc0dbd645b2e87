import shutil

from corpora import SAMPLE_DIRECTORY, write_documents, write_table_directory
from graphs import DEFAULT_PARAMETERS, make_training_context

from factpath.io.graphs.files import read_graph
from factpath.text.alignment.clustering import align_languages, cluster_language
from factpath.text.alignment.entity_index import EntityIndex, index_entities
from factpath.text.alignment.matching import AlignmentOptions
from factpath.text.alignment.merging import merge_encyclopedias
from factpath.text.readers.corpus import read_corpus_tables


def merge_files(directory, *paths):
    options = AlignmentOptions(**DEFAULT_PARAMETERS["bilingual"])
    context = make_training_context()
    corpus = write_table_directory(directory / "corpus", read_corpus_tables(paths, "utf-8"))
    index = EntityIndex(write_table_directory(directory / "entities", index_entities(corpus)))
    sides = [
        write_table_directory(directory / language, cluster_language(index, language, options, context))
        for language in ("en", "zh")
    ]
    alignment = write_table_directory(directory / "alignment", align_languages(index, sides, options, context))
    return write_table_directory(directory / "merged", merge_encyclopedias(corpus, index, alignment))


def test_three_sources_merge_into_one_graph_and_one_corpus(tmp_path):
    merged_graph = merge_files(tmp_path, SAMPLE_DIRECTORY / "encyclopedias")
    entities = merged_graph.read_table("alignment").set_index(["source", "title"])["entity"]
    assert entities["zhwiki", "德国"] == "enwiki:Germany"  # by a language link
    assert entities["zhwiki", "欧元"] == "enwiki:Euro"  # by its neighbours
    assert entities["baike", "巴黎"] == "enwiki:Paris"
    assert entities["baike", "杭州"] == "baike:杭州"
    facts = merged_graph.read_table("facts")
    # One source states this fact through a redirect.
    berlin_facts = facts[(facts["head"] == "enwiki:Berlin") & (facts["tail"] == "enwiki:Germany")]
    assert sorted(berlin_facts["source"]) == ["baike", "enwiki", "zhwiki"]
    graph = read_graph(merged_graph.path).graph
    assert {"德国", "德意志联邦共和国"} < set(graph.nodes.loc["enwiki:Germany", "synonyms"].split("|"))
    text = merged_graph.read_table("text").query("id == 'enwiki:Berlin'")
    assert sorted(text["language"]) == ["en", "zh", "zh"]
    assert {links[0]["target"] for links in text["links"] if len(links)} == {"enwiki:Germany"}


def test_a_langlinks_dump_provides_seed_pairs(tmp_path):
    pages = shutil.copytree(SAMPLE_DIRECTORY / "encyclopedias", tmp_path / "pages")
    (pages / "zhwiki-langlinks.sql").write_text("INSERT INTO `langlinks` VALUES (2,'de','Berlin'),(2,'en','Warsaw');\n")
    entities = merge_files(tmp_path, pages).read_table("alignment").set_index(["source", "title"])["entity"]
    assert entities["zhwiki", "柏林"] == "enwiki:Warsaw"  # the link overrides names, texts and neighbors


def test_baike_homonyms_remain_separate_entities(tmp_path):
    rows = [
        {
            "url": f"https://baike.baidu.com/item/李娜/{index}",
            "title": "李娜",
            "text": f"李娜是{occupation}。",
            "infobox": {"职业": occupation},
        }
        for index, occupation in enumerate(["歌手", "运动员"])
    ]
    assert (
        merge_files(tmp_path, write_documents(tmp_path / "baike.jsonl", rows)).read_table("facts")["head"].nunique()
        == 2
    )
