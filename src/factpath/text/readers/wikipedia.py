"""MediaWiki pages: their text with its links, their infoboxes, redirects and language links."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

from factpath.names.tokens import detect_language, simplify_chinese
from factpath.text.readers.documents import WIKIPEDIA, Document, DocumentFact, Link

MAX_VALUE_CHARACTERS = 80
# Namespaces and other wikis. Titles have colons too, but start with a capital.
_NON_ARTICLE_PATTERN = re.compile(
    r"(?i:file|image|media|category|template|wikipedia|help|portal|special|user|talk|wikt|wiktionary|commons"
    r"|文件|档案|图像|图片|分类|模板)\s*:|[a-z]{1,3}(?:-[a-z-]+)?:|simple:"
)
_INFOBOX_PATTERN = re.compile(r"(?i)infobox|(?:taxo|species|geo|chem|drug)box|信息框|资讯框|信息模板|^艺人$")
_LAYOUT_FIELD_PATTERN = re.compile(
    r"(?i)image|img|caption|logo|(?:^|[_ ])(?:alt|map|flag|size|width|ref|refs|note|footnotes?|signature|url|link)"
    r"(?:$|[_ \d])|website|coordinates|pushpin|module|图片|图像|标志|网站|签名"
)
_MEDIA_FILE_PATTERN = re.compile(r"(?i)\.(?:svg|png|jpe?g|gif|ogg)$")
_NAME_FIELD_PATTERN = re.compile(
    r"(?i)(?:(?:native|official|birth|other|english|common|en)[_ ]?)?names?|(?:外文|英文|本|别)名称?|姓名"
)
# Templates whose arguments are text. If group 1 matches, the first argument is a language code.
_TEXT_TEMPLATE_PATTERN = re.compile(
    r"(?i)(lang|transl)|lang-.*|nowrap|small|nobr|flag|flagcountry|(?:plain|flat|h|unbulleted )list|ubl"
)
_LINK_TEMPLATE_PATTERN = re.compile(r"(?i)le|link-[a-z]+|ill|(tsl)")  # a link, with the title that another wiki has
_ENGLISH_NAME_PATTERN = re.compile(r"(?i)\{\{\s*(?:lang-en|lang\s*\|\s*en)\s*\|(?:1=)?([^{}|=]{2,80})[|}]")
_DROPPED_TAGS = {"ref", "references", "table", "gallery", "math", "timeline", "imagemap", "score", "mapframe"}
_BREAKING_TAGS = {"br", "li", "dd", "dt", "p", "div"}
_BACK_MATTER_PATTERN = re.compile(
    r"(?im)^==\s*(?:references|notes|see also|external links|further reading"
    r"|参[见看]|參[見看]|(?:参考|參考)\w*|外部[链連鏈]\w+)\s*=="
)
# Matched after conversion to simplified characters. Other keywords are recognized by the `<redirect>` element.
_REDIRECT_KEYWORD_PATTERN = re.compile(
    r"(?i)\s*[#＃](?:redirect|重定向|重新导向|転送|リダイレクト|넘겨주기|weiterleitung|redirection|redirecci[oó]n"
    r"|redirecionamento|rinvia|doorverwijzing|omdirigering|patrz|przekieruj|перенаправление|перенапр|تحويل)"
    r"\s*:?\s*\[\["
)
_LINK_TARGET_PATTERN = re.compile(r"\[\[([^\]|]+)")
_VARIANTS_PATTERN = re.compile(r"-\{(?:([A-Z])\|)?([^{}]*)\}-")
_LANGUAGE_LINK_PATTERN = re.compile(r"\[\[(en|zh):([^\]|#]+)")
_LINK_ROW_PATTERN = re.compile(r"\((\d+),'(en|zh)','((?:[^'\\]|\\.)+)'\)")


class _Fragment(NamedTuple):
    text: str
    target: str = ""  # the title that it links to, if any


def parse_wiki_page(page: Element) -> Document | None:
    """Parse the last revision of an article or a redirect. Return None for a page of another namespace."""
    title = page.findtext("{*}title", "")
    revisions = page.findall("{*}revision/{*}text")
    if not title or not revisions:
        raise ValueError("the page has no title or no revision")
    if page.findtext("{*}ns", "0").strip() != "0":
        return None
    source = re.sub(r"(?s)<!--.*?-->|'{2,}|__[A-Z]+__", "", revisions[-1].text or "")
    source = simplify_chinese(_VARIANTS_PATTERN.sub(_select_variant, source))
    document = Document(page.findtext("{*}id") or title, normalize_page_title(title), site=WIKIPEDIA)
    if target := _find_redirect_target(page, source):
        document.redirect = normalize_page_title(target)
        return document
    body = _BACK_MATTER_PATTERN.split(source, maxsplit=1)[0]
    code = mwparserfromhell.parse(body)
    document.text, document.links = _render_wikicode(code)
    document.language = detect_language(document.text + title)
    translations = [
        title for language, title in _LANGUAGE_LINK_PATTERN.findall(source) if language != document.language
    ]
    document.translation = normalize_page_title(translations[0]) if translations else ""
    if document.language == "zh":
        lead = body.split("\n==", 1)[0]
        document.names = _ENGLISH_NAME_PATTERN.findall(lead[max(lead.rfind("\n}}"), 0) :][:400])[:1]
    for fact in _iter_infobox_facts(code, document.title):
        if _NAME_FIELD_PATTERN.fullmatch(fact.relation):
            document.names.append(fact.tail)
        else:
            document.facts.append(fact)
    return document


def parse_language_links(line: str) -> Iterator[Document]:
    """Yield the English-Chinese links in a `line` of a `langlinks.sql` dump, as documents without title or text."""
    for page_id, target_language, escaped_title in _LINK_ROW_PATTERN.findall(line):
        language = "zh" if target_language == "en" else "en"
        translation = normalize_page_title(re.sub(r"\\(.)", r"\1", escaped_title))
        yield Document(page_id, site=WIKIPEDIA, language=language, translation=translation)


def normalize_page_title(target: str) -> str:
    """Return the canonical page title of the link `target`."""
    title = " ".join(simplify_chinese(target.split("#")[0]).replace("_", " ").lstrip(":").split())
    return title[:1].upper() + title[1:]


def _find_redirect_target(page: Element, source: str) -> str:
    """Return the title that `page` redirects to, or "". Older dumps have a `<redirect>` with no title, or none."""
    element = page.find("{*}redirect")
    if element is None and not _REDIRECT_KEYWORD_PATTERN.match(source):
        return ""
    if element is not None and (title := element.get("title")):
        return title
    link = _LINK_TARGET_PATTERN.search(source)
    return link[1] if link else ""


def _select_variant(match: re.Match[str]) -> str:
    """Return the simplified variant in `-{zh-hans:...;zh-hant:...}-`."""
    if match[1] in ("H", "T"):
        return ""
    variants = dict(re.findall(r"(zh(?:-\w+)?)\s*:([^;]*)", match[2]))
    return str(variants.get("zh-hans") or variants.get("zh-cn") or next(iter(variants.values()), match[2]))


def _iter_infobox_facts(code: Wikicode, title: str) -> Iterator[DocumentFact]:
    for template in code.ifilter_templates(recursive=False):
        if not _INFOBOX_PATTERN.search(str(template.name).strip()):
            continue
        for field in template.params:
            relation = "_".join(str(field.name).lower().split()).rstrip("0123456789_")
            if not relation or _LAYOUT_FIELD_PATTERN.search(relation):
                continue
            text, links = _render_wikicode(field.value)
            if links:
                yield from (DocumentFact(title, relation, link.target, is_linked=True) for link in links)
                continue
            for value in text.splitlines():
                if (
                    len(value) <= MAX_VALUE_CHARACTERS
                    and re.search(r"\w", value)
                    and not _MEDIA_FILE_PATTERN.search(value)
                ):
                    yield DocumentFact(title, relation, value, is_linked=False)


def _render_wikicode(code: Wikicode) -> tuple[str, list[Link]]:
    """Return the plain text of `code`, with whitespace collapsed, and its links."""
    chunks = []
    links = []
    length = 0
    last_character = "\n"
    for text, target in _iter_fragments(code):
        text = re.sub(r"\s*\n\s*", "\n", re.sub(r"[^\S\n]+", " ", text))
        if target:
            text = text.strip()
        elif last_character == " ":
            text = text.lstrip(" ")
        elif last_character == "\n":
            text = text.lstrip(" \n")
        if not text:
            continue
        if target:
            links.append(Link(length, length + len(text), target))
        chunks.append(text)
        length += len(text)
        last_character = text[-1]
    return "".join(chunks).rstrip(), links


def _iter_fragments(code: Wikicode) -> Iterator[_Fragment]:
    """Yield the visible text of `code`."""
    for node in code.nodes:
        if isinstance(node, nodes.Text):
            yield _Fragment(node.value)
        elif isinstance(node, nodes.Wikilink) and not _NON_ARTICLE_PATTERN.match(target := str(node.title).strip()):
            anchor_text = "".join(fragment.text for fragment in _iter_fragments(node.text or node.title))
            yield _Fragment(
                anchor_text, "" if _NON_ARTICLE_PATTERN.match(target.lstrip(":")) else normalize_page_title(target)
            )
        elif isinstance(node, nodes.Template):
            yield from _iter_template_fragments(node)
        elif isinstance(node, nodes.Tag) and (tag := str(node.tag).lower()) not in _DROPPED_TAGS:
            if tag in _BREAKING_TAGS:
                yield _Fragment("\n")
            if node.contents:
                yield from _iter_fragments(node.contents)
        elif isinstance(node, nodes.HTMLEntity):
            yield _Fragment(node.normalize().encode(errors="replace").decode())
        elif isinstance(node, nodes.ExternalLink) and node.title:
            yield from _iter_fragments(node.title)


def _iter_template_fragments(template: nodes.Template) -> Iterator[_Fragment]:
    name = str(template.name).strip()
    arguments = [field.value for field in template.params if not field.showkey]
    if inline_match := _TEXT_TEMPLATE_PATTERN.fullmatch(name):
        for index, argument in enumerate(arguments[1:] if inline_match[1] else arguments):
            if index:
                yield _Fragment("\n")
            yield from _iter_fragments(argument)
    elif (link_match := _LINK_TEMPLATE_PATTERN.fullmatch(name)) and (
        titles := arguments[2:] if link_match[1] else arguments
    ):
        title = titles[0].strip_code()
        yield _Fragment(title, normalize_page_title(title))
    elif name.lower() in ("convert", "cvt"):
        yield _Fragment(" ".join(argument.strip_code() for argument in arguments[:2]))
    elif re.match(r"(?i)(?:birth|death|start|end)[ _]date", name):
        yield _Fragment("-".join(argument.strip_code().strip().zfill(2) for argument in arguments[:3]))
