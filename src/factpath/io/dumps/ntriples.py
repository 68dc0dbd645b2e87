"""Numba kernels that parse a block of N-Triples lines into byte spans."""

import numpy as np

from factpath.core import parallel
from factpath.core.arrays import IntArray

# The columns of a parsed line. A span takes two: its start and end offsets in the block.
# The subject and object spans cover the local name, which is the IRI without the dump's prefix.
STATE = 0
SUBJECT = 1
PREDICATE = 3
HASH = 5
OBJECT = 6
LITERAL = 8
LANGUAGE = 10
COLUMN_COUNT = 12
# The values of the `STATE` column.
VALID, BLANK, INVALID_SUBJECT, INVALID_PREDICATE, INVALID_OBJECT, UNTERMINATED = range(6)

_TAB = ord("\t")
_NEWLINE = ord("\n")
_CARRIAGE_RETURN = ord("\r")
_SPACE = ord(" ")
_QUOTE = ord('"')
_NUMBER_SIGN = ord("#")
_HYPHEN = ord("-")
_PERIOD = ord(".")
_COLON = ord(":")
_LESS_THAN = ord("<")
_GREATER_THAN = ord(">")
_AT_SIGN = ord("@")
_BACKSLASH = ord("\\")
_CARET = ord("^")
_UNDERSCORE = ord("_")


@parallel.kernel
def parse_block(block: np.ndarray, freebase_prefix: np.ndarray, wikidata_prefix: np.ndarray) -> IntArray:
    """Return [lines, COLUMN_COUNT]: each line's state, predicate hash and spans."""
    line_count = 0
    for offset in range(len(block)):
        line_count += block[offset] == _NEWLINE
    lines = np.zeros((line_count, COLUMN_COUNT), np.int64)
    offset = 0
    for row in range(line_count):
        offset = _parse_line(block, offset, lines[row], freebase_prefix, wikidata_prefix)
        while block[offset] != _NEWLINE:
            offset += 1
        offset += 1
    return lines


@parallel.inner_kernel
def _parse_line(
    block: np.ndarray, offset: int, line: IntArray, freebase_prefix: np.ndarray, wikidata_prefix: np.ndarray
) -> int:
    if block[offset] == 0xEF and block[offset + 1] == 0xBB and block[offset + 2] == 0xBF:  # a byte-order mark
        offset += 3
    offset = _skip_whitespace(block, offset)
    line[STATE] = BLANK
    if block[offset] == _NEWLINE or block[offset] == _NUMBER_SIGN:  # a blank line or a comment
        return offset
    line[STATE] = INVALID_SUBJECT
    end = _parse_term(block, offset, line, SUBJECT, freebase_prefix, wikidata_prefix)
    if end < 0:
        return offset
    offset = _skip_whitespace(block, end)
    line[STATE] = INVALID_PREDICATE
    if block[offset] != _LESS_THAN:
        return offset
    end = offset + 1
    predicate_hash = 0
    while block[end] > _SPACE and block[end] != _GREATER_THAN:
        predicate_hash = (predicate_hash ^ block[end]) * 1099511628211
        end += 1
    if block[end] != _GREATER_THAN:
        return offset
    line[PREDICATE] = offset + 1
    line[PREDICATE + 1] = end
    line[HASH] = predicate_hash
    offset = _skip_whitespace(block, end + 1)
    line[STATE] = INVALID_OBJECT
    end = (
        _parse_literal(block, offset, line)
        if block[offset] == _QUOTE
        else _parse_term(block, offset, line, OBJECT, freebase_prefix, wikidata_prefix)
    )
    if end < 0:
        return offset
    offset = _skip_whitespace(block, end)
    line[STATE] = UNTERMINATED
    if block[offset] == _PERIOD:
        offset = _skip_whitespace(block, offset + 1)
        line[STATE] = VALID if block[offset] == _NEWLINE or block[offset] == _NUMBER_SIGN else UNTERMINATED
    return offset


@parallel.inner_kernel
def _skip_whitespace(block: np.ndarray, offset: int) -> int:
    while block[offset] == _SPACE or block[offset] == _TAB or block[offset] == _CARRIAGE_RETURN:
        offset += 1
    return offset


@parallel.inner_kernel
def _parse_term(
    block: np.ndarray, offset: int, line: IntArray, span: int, freebase_prefix: np.ndarray, wikidata_prefix: np.ndarray
) -> int:
    """Return the end offset of the IRI or blank node, or -1. Store the span of its local name, if any, in `line`."""
    if block[offset] == _UNDERSCORE and block[offset + 1] == _COLON:
        while block[offset] > _SPACE:
            offset += 1
        return offset
    if block[offset] != _LESS_THAN:
        return -1
    start = offset + max(_match_prefix(block, offset, freebase_prefix), _match_prefix(block, offset, wikidata_prefix))
    end = start
    combined_bits = 0
    while block[end] > _SPACE and block[end] != _GREATER_THAN:
        combined_bits |= block[end]
        end += 1
    if block[end] != _GREATER_THAN:
        return -1
    if start > offset and combined_bits < 128:
        line[span] = start
        line[span + 1] = end
    return end + 1


@parallel.inner_kernel
def _match_prefix(block: np.ndarray, offset: int, prefix: np.ndarray) -> int:
    """Return the length of `prefix` if it occurs at `offset`, else 0."""
    if offset + len(prefix) >= len(block) or block[offset + 8] != prefix[8]:
        return 0
    window = block[offset : offset + len(prefix)]
    differences = 0
    for index in range(len(prefix)):
        differences |= window[index] ^ prefix[index]
    return 0 if differences else len(prefix)


@parallel.inner_kernel
def _parse_literal(block: np.ndarray, offset: int, line: IntArray) -> int:
    end = offset + 1
    while block[end] != _QUOTE:
        end += block[end] == _BACKSLASH
        if block[end] == _NEWLINE:
            return -1
        end += 1
    line[LITERAL] = offset + 1
    line[LITERAL + 1] = end
    end += 1
    if block[end] == _AT_SIGN:
        end += 1
        line[LANGUAGE] = end
        # A language tag consists of ASCII letters, digits and hyphens.
        while 97 <= (block[end] | 32) <= 122 or 48 <= block[end] <= 57 or block[end] == _HYPHEN:
            end += 1
        line[LANGUAGE + 1] = end
    elif block[end] == _CARET:
        while block[end] > _SPACE and block[end - 1] != _GREATER_THAN:
            end += 1
    return end


@parallel.kernel
def gather_spans(block: np.ndarray, lines: IntArray, rows: IntArray, span: int) -> tuple[IntArray, np.ndarray]:
    """Return one span of the lines at `rows`, as Arrow offset and data buffers."""
    offsets = np.zeros(len(rows) + 1, np.int32)
    for index, row in enumerate(rows):
        offsets[index + 1] = offsets[index] + lines[row, span + 1] - lines[row, span]
    content = np.empty(offsets[-1], np.uint8)
    for index, row in enumerate(rows):
        for byte_index in range(offsets[index + 1] - offsets[index]):
            content[offsets[index] + byte_index] = block[lines[row, span] + byte_index]
    return offsets, content
