"""Detection of a text file's format from its first chunk, and streaming of its documents."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise, product
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import ijson
import pyarrow
from mwparserfromhell.parser import ParserError
from pyarrow import parquet

from factpath.core import progress
from factpath.core.errors import FactpathError
from factpath.io.streams import (
    ArchiveMember,
    RejectedRecord,
    iter_text_chunks,
    list_files,
    make_truncation_error,
    map_members,
    split_records,
    strip_compression_suffix,
)
from factpath.io.tables.table import QUOTED_PATTERN, find_columns
from factpath.text.readers import baike, news, wikipedia
from factpath.text.readers.documents import BAIKE, Document, Record
from factpath.text.readers.records import FIELD_ALIASES, parse_record

PLAIN_TEXT_CHUNK_CHARACTERS = 200_000  # a longer plain text is split into several documents with the same id
_SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")
_JSON_LINES_PATTERN = re.compile(r'\s*\{ *"|\s*\[\s*\n\s*\{.*\},?\s*\n')


def read_documents(paths: Sequence[Path], *, encoding: str = "utf-8") -> Iterator[Record]:
    """Read files, directories and archives. A malformed record yields a `RejectedRecord`; a truncated file raises."""
    files = [
        (file, file.relative_to(path).as_posix() if file != path else file.name)
        for path in paths
        for file in list_files(path)
    ]
    progress_label = "Reading text" if len(files) > 1 else ""
    for file, name in progress.track_progress(files, len(files), progress_label):
        if file.suffix.lower() == ".parquet":
            yield from _FileReader(str(file), name, []).read_parquet(file)
        else:
            yield from map_members(file, name, partial(_read_member, encoding=encoding))


class _TableHeader(NamedTuple):
    line_number: int
    separator: str


def _read_member(member: ArchiveMember, encoding: str) -> Iterator[Record]:
    chunks = iter_text_chunks(member, encoding)
    first_chunk = next(chunks)
    name = strip_compression_suffix(member.name)
    reader = _FileReader(member.source_location, member.name, chain([first_chunk], chunks))
    lines = [line for line in first_chunk[:50_000].splitlines()[:50] if line.strip()]
    if "\0" in first_chunk or first_chunk.startswith("%PDF"):
        yield RejectedRecord(member.source_location, "not a text file")
    elif re.match(r"\s*<(?:[?!]|(?:nitf|mediawiki|page|html)\b)", first_chunk) or name.endswith(".xml"):
        yield from reader.read_xml(first_chunk)
    elif _JSON_LINES_PATTERN.match(first_chunk) or name.endswith((".jsonl", ".ndjson")):
        yield from reader.read_lines(_parse_json_line)
    elif re.match(r'\s*(?:\[\s*)?\{\s*"', first_chunk):
        yield from reader.read_json("item" if first_chunk.lstrip()[0] == "[" else "")
    elif any(line.rstrip().endswith(news.NYT10_END_MARKER) for line in lines):
        is_test = bool(re.search(r"(?<![a-z])test(?![a-z])", Path(name).name))
        yield from reader.read_lines(partial(news.parse_nyt10_line, is_test=is_test))
    elif name.endswith(".sql"):
        yield from chain.from_iterable(wikipedia.parse_language_links(line) for _, line in reader.split_text("\n"))
    elif baike.PAGE_MARKER_PATTERN.search(first_chunk):
        page = "".join(text for _, text in reader.split_text("\0"))
        yield from reader.parse_or_reject(1, baike.parse_baike_page, page, default_id=reader.stem)
    elif header := _find_header(first_chunk, max_lines=20 if name.endswith((".csv", ".tsv")) else 1):
        yield from reader.read_table(header)
    elif name.endswith(".csv"):
        yield RejectedRecord(member.source_location, "its header has no column named text")
    elif lines and sum(bool(re.match(r"\S[^\t]{0,199}\t", line)) for line in lines) > 0.8 * len(lines):
        yield from reader.read_lines(_parse_tab_separated_line)
    else:
        yield from reader.read_plain_text(is_wrapped=bool(re.search(r"\n\s*\n", first_chunk)))


class _FileReader:
    """Reads one file. `chunks` can be consumed once, so only one `read_*` method may be called."""

    def __init__(self, source_location: str, name: str, chunks: Iterable[str]) -> None:
        self.source_location = source_location
        self.chunks = chunks
        self.stem = re.sub(r"(?i)(\.(txt|md|xml|jsonl?|[ct]sv|parquet))?(\.(gz|bz2|xz|zst))?$", "", name, count=1)

    def split_text(self, terminator: str) -> Iterator[tuple[int, str]]:
        """Yield the line number and the text of each record that ends with `terminator`."""
        return split_records(self.chunks, terminator, self.source_location)

    def parse_or_reject(
        self,
        position: int,
        parser: Callable[[Any, str], Document | None],
        content: Any,
        *,
        default_id: str = "",
        unit: str = "line",
    ) -> Iterator[Record]:
        """Yield the document that `parser` makes of `content`, or a `RejectedRecord` at `position`, in `unit`s."""
        try:
            if isinstance(content, str) and not content.isascii() and _SURROGATE_PATTERN.search(content):
                raise UnicodeError
            document = parser(content, default_id or f"{self.stem}:{position}")
            if document:
                strings = [document.id, document.title, document.text, *document.names, *map(str, document.facts)]
                "".join(strings).encode()  # raises UnicodeError on a lone surrogate
                yield document
            return
        except UnicodeError:
            reason = "not text in this encoding; name the file's with --encoding"
        except json.JSONDecodeError:
            reason = "not valid JSON"
        except ElementTree.ParseError:
            reason = "not well-formed XML"
        except RecursionError, ParserError:
            reason = "nested too deeply"
        except ValueError as error:
            reason = str(error)
        yield RejectedRecord(f"{self.source_location}, {unit} {position}", reason)

    def read_lines(self, parser: Callable[[str, str], Document | None]) -> Iterator[Record]:
        for line_number, line in self.split_text("\n"):
            if line.strip():
                yield from self.parse_or_reject(line_number, parser, line)

    def read_json(self, prefix: str) -> Iterator[Record]:
        stream = ijson.from_iter(chunk.encode(errors="surrogateescape") for chunk in self.chunks if chunk)
        try:
            for position, record in enumerate(ijson.items(stream, prefix, multiple_values=True), start=1):
                yield from self.parse_or_reject(position, parse_record, record, unit="record")
        except (ijson.JSONError, UnicodeError) as error:
            reason = str(error).splitlines()[0]
            raise FactpathError(
                f"{self.source_location} is truncated, or is not JSON in this encoding: {reason}"
            ) from None

    def read_table(self, header: _TableHeader) -> Iterator[Record]:
        is_tab_separated = header.separator == "\t"
        rows = csv.DictReader(
            (
                line if line_number >= header.line_number else "\n"
                for line_number, line in self.split_text("\n")
                if line
            ),
            skipinitialspace=True,
            delimiter=header.separator,
            quoting=csv.QUOTE_NONE if is_tab_separated else csv.QUOTE_MINIMAL,
            strict=True,
        )
        rows.fieldnames = next(filter(None, rows.reader))

        def parse_row(row: dict[Any, Any], default_id: str) -> Document | None:
            if any(row.pop(None, ())):
                raise ValueError("the row has more fields than the header")
            if is_tab_separated:  # spreadsheet programs quote TSV cells too
                row = {
                    key: cell[1:-1].replace('""', '"') if re.fullmatch(QUOTED_PATTERN, cell or "") else cell
                    for key, cell in row.items()
                }
            return parse_record(row, default_id) if "".join(filter(None, row.values())).strip() else None

        try:
            for row in rows:
                yield from self.parse_or_reject(rows.line_num, parse_row, row)
        except csv.Error as error:
            raise FactpathError(f"{self.source_location}, after line {rows.line_num}: {error}.") from None

    def read_parquet(self, file: Path) -> Iterator[Record]:
        try:
            batches = parquet.ParquetFile(file).iter_batches(1000)
            for position, row in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), start=1):
                yield from self.parse_or_reject(position, parse_record, row, unit="row")
        except (pyarrow.ArrowException, OSError) as error:
            raise FactpathError(f"{file} cannot be read: {error}") from None

    def read_xml(self, first_chunk: str) -> Iterator[Record]:
        """Parse each page or article separately, so that a malformed one affects no other, and no DTD is read."""
        if not (root_match := re.search(r"<(nitf|mediawiki|page)[\s>]", first_chunk)):
            yield RejectedRecord(self.source_location, "neither NITF nor MediaWiki XML")
            return
        root_tag = root_match[1]
        tag = "nitf" if root_tag == "nitf" else "page"
        record_count = 0

        def parse_element(text: str, default_id: str) -> Document | None:
            element = ElementTree.fromstring(text)
            return news.parse_nitf_article(element, default_id) if tag == "nitf" else wikipedia.parse_wiki_page(element)

        for line_number, text in self.split_text(f"</{tag}>"):
            starts = [match.start() for match in re.finditer(f"<{tag}[\\s>]", text)]
            # A file with one incomplete article is a rejected record, whereas a dump without its end is truncated.
            is_complete = "</mediawiki>" in text if root_tag == "mediawiki" else not (starts and record_count)
            if not text.endswith(f"</{tag}>") and not is_complete:
                raise make_truncation_error(self.source_location)
            for start, end in pairwise([*starts, len(text)]):
                start_line = line_number + text.count("\n", 0, start)
                default_id = "" if record_count else self.stem
                yield from self.parse_or_reject(start_line, parse_element, text[start:end], default_id=default_id)
                record_count += 1

    def read_plain_text(self, *, is_wrapped: bool) -> Iterator[Record]:
        """A short first line is the title. If `is_wrapped`, only blank lines separate paragraphs."""
        title = None
        start_line = 1
        lines: list[str] = []
        character_count = 0

        def parse_chunk(text: str, document_id: str) -> Document:
            text = re.sub(r"(?<=[!-~]) *\n *(?=[!-~])", " ", text) if is_wrapped else text
            site = BAIKE if re.search("(?i)baidu|baike", self.stem) else ""
            return Document(document_id, title or "", text.strip(), site)

        for line_number, line in self.split_text("\n"):
            if title is None and line.strip():
                title = line.strip("# \t\n") if re.fullmatch(r"[^.。!！?？,，]{1,60}\n", line) else ""
                line = line.replace("\n", "\n\n") if title else line
            lines.append(line)
            character_count += len(line)
            is_inside_paragraph = is_wrapped and bool(line.strip())
            max_characters = 2 * PLAIN_TEXT_CHUNK_CHARACTERS if is_inside_paragraph else PLAIN_TEXT_CHUNK_CHARACTERS
            if not line.endswith("\n") or character_count >= max_characters:
                if (text := "".join(lines)).strip():
                    yield from self.parse_or_reject(start_line, parse_chunk, text, default_id=self.stem)
                start_line = line_number + 1
                lines = []
                character_count = 0


def _find_header(text: str, *, max_lines: int) -> _TableHeader | None:
    """Search the first `max_lines` lines of `text` for a table header with a text column."""
    numbered_lines = enumerate(text.split("\n", max_lines)[:max_lines], start=1)
    for (line_number, line), separator in product(numbered_lines, "\t,;"):
        cells = [cell.strip('" ') for cell in line.split(separator)]
        columns = find_columns(cells, FIELD_ALIASES) if max(map(len, cells)) < 40 else {}
        if "text" in columns and (len(columns) > 1 or cells == ["text"]):
            return _TableHeader(line_number, separator)
    return None


def _parse_json_line(line: str, default_id: str) -> Document | None:
    """Parse a line of JSON Lines, or of a crawler's array with one object per line, which is often invalid JSON."""
    line = line.lstrip("\ufeff[ \t").rstrip("], \t\n")
    return parse_record(json.loads(line, strict=False), default_id) if line else None


def _parse_tab_separated_line(line: str, _default_id: str) -> Document:
    """Parse an id, an optional title and a text."""
    document_id, *cells = (cell.strip() for cell in line.rstrip().split("\t", 2))
    if not cells:
        raise ValueError("expected an id, a tab and a text")
    return Document(document_id, cells[0] if len(cells) > 1 else "", cells[-1])
