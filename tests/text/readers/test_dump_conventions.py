import pytest

from factpath.text.readers.formats import read_documents


def read_document(directory, content):
    path = directory / "document.xml"
    path.write_bytes(content.encode())
    [document] = read_documents([path], encoding="utf-8")
    return document


def read_wiki_page(directory, element, text):
    page = f"<page><title>Old</title><ns>0</ns>{element}<revision><text>{text}</text></revision></page>"
    return read_document(directory, f"<mediawiki>\n{page}\n</mediawiki>")


@pytest.mark.parametrize(
    ("element", "text"),
    [
        ('<redirect title="New page" />', "#OHJAUS [[new_page#Section]]"),
        ('<redirect title="New page" />', ""),
        ("<redirect />", "#OHJAUS [[New page]]"),
        ("", "#重新導向 [[New page]]"),
        ("", "#WEITERLEITUNG: [[New page|anchor]]"),
        ("", "＃転送[[New page]]"),
    ],
)
def test_a_redirect_is_not_an_article(tmp_path, element, text):
    document = read_wiki_page(tmp_path, element, text)
    assert (document.redirect, document.text) == ("New page", "")


def test_a_numbered_list_is_not_a_redirect(tmp_path):
    document = read_wiki_page(tmp_path, "", "#Visit [[Paris]]")
    assert (document.redirect, document.text) == ("", "Visit Paris")


@pytest.mark.parametrize("block_class", ["full_text", "lead_paragraph"])
def test_a_correction_is_not_part_of_an_article(tmp_path, block_class):
    blocks = f'<block class="{block_class}"><p>News.</p></block><block class="correction_text"><p>Wrong.</p></block>'
    document = read_document(tmp_path, f"<nitf><body><body.content>{blocks}</body.content></body></nitf>")
    assert document.text == "News."
