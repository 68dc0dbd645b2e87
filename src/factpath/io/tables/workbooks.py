"""The sheets of an Excel or OpenDocument workbook as tables, with numbers and dates formatted as they were entered."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, chain
from typing import Any, Self
from xml.etree.ElementTree import Element, ParseError, iterparse

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from factpath.core.errors import FactpathError
from factpath.io.limits import MAX_CELLS_PER_SHEET, DecompressionLimit
from factpath.io.streams import CORRUPTION_ERRORS, open_zip_entry
from factpath.io.tables.table import XLS_SIGNATURE, Row, RowTable, Table, TableSpec, get_row_width

_ODS_CONTENT = "content.xml"
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_NONEMPTY_CELL = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d{1,9})["'][^<>/]{0,200}>""")


@dataclass(frozen=True, eq=False, kw_only=True)
class SheetTable(RowTable):
    nonempty_rows: list[Row]

    def detect_layout(self, spec: TableSpec) -> Self:
        return self.detect_layout_from_rows(self.read_sample_rows(), spec)

    def iter_rows(self) -> Iterator[Row]:
        return iter(self.nonempty_rows)


def read_workbook_tables(source_location: str, content: bytes, limit: DecompressionLimit) -> list[Table]:
    """Return one table per visible sheet."""
    try:
        # An .xls sheet is uncompressed, and its format limits it to 16 million cells.
        member_names = [] if content.startswith(XLS_SIGNATURE) else _check_members(source_location, content, limit)
        is_ods = _ODS_CONTENT in member_names
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return [
            SheetTable(
                source_location=f"{source_location}, sheet {sheet.name!r}",
                name=sheet.name,
                format="OpenDocument" if is_ods else "Excel",
                row_unit="row",
                nonempty_rows=_read_rows(workbook, sheet.name, has_merged_cells=not is_ods),
            )
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    except (CalamineError, ParseError, *CORRUPTION_ERRORS) as error:
        raise FactpathError(
            f"{source_location} cannot be read as a workbook: {error}. Save it again as .xlsx or CSV."
        ) from None


def _check_members(source_location: str, content: bytes, limit: DecompressionLimit) -> list[str]:
    """Apply the limits to each member of a zipped workbook, and return their names."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if any(name.endswith("workbook.bin") for name in archive.namelist()):
            raise FactpathError(f"{source_location}: .xlsb files are not supported. Save it as .xlsx or CSV.")
        for entry in archive.infolist():
            with open_zip_entry(archive, entry) as member:
                check_extent = _check_ods_extent if entry.filename == _ODS_CONTENT else _check_extent
                check_extent(source_location, limit.read_stream(member))
        return archive.namelist()


def _check_ods_extent(source_location: str, xml: bytes) -> None:
    """Limit the filled area of each sheet, in which a row or cell can state any number of repetitions."""
    row_count = 0
    width = 0
    for _, element in iterparse(io.BytesIO(xml)):
        if element.tag == _ODS_TABLE + "table":
            row_count = width = 0
        elif element.tag == _ODS_TABLE + "table-row":
            row_count += _get_repetitions(element, "rows")
            ends = accumulate(_get_repetitions(cell, "columns") for cell in element)
            filled_ends = [end for cell, end in zip(element, ends, strict=True) if _has_value(cell)]
            width = max([width, *filled_ends])
            if filled_ends and width * row_count > MAX_CELLS_PER_SHEET:
                raise FactpathError(
                    f"{source_location}: a sheet reaches column {width} and row {row_count}, over the limit of "
                    f"{MAX_CELLS_PER_SHEET:,} cells. Delete outlying cells, or save it as CSV."
                )
            element.clear()


def _get_repetitions(element: Element, axis: str) -> int:
    count = element.get(f"{_ODS_TABLE}number-{axis}-repeated", "1").lstrip("+0")
    return int(count[:20]) if count.isdecimal() else 1


def _has_value(cell: Element) -> bool:
    return len(cell) > 0 or any("value" in name or "formula" in name for name in cell.attrib)


def _check_extent(source_location: str, xml: bytes) -> None:
    """Limit a sheet's bounding box. Calamine allocates it densely, so one distant cell can exhaust memory."""
    columns = {b"A"}
    height = 0
    for cell in _NONEMPTY_CELL.finditer(xml):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    last_column = max(columns, key=lambda letters: (len(letters), letters))
    width = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(last_column)))
    if width * height > MAX_CELLS_PER_SHEET:
        raise FactpathError(
            f"{source_location}: a sheet reaches column {last_column.decode()} and row {height}, over the limit of "
            f"{MAX_CELLS_PER_SHEET:,} cells. Delete outlying cells, or save it as CSV."
        )


def _read_rows(workbook: CalamineWorkbook, name: str, *, has_merged_cells: bool) -> list[Row]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merged_cells)
    top, left = sheet.start or (0, 0)
    grid = [[_format_cell(cell) for cell in cells] for cells in sheet.to_python(preserve_errors=True)]
    # A vertically merged cell repeats its value in each of its rows.
    merged_cells = chain.from_iterable(
        ((row - top, column - left) for row in range(first_row + 1, min(last_row + 1, top + len(grid))))
        for (first_row, column), (last_row, _) in set(sheet.merged_cell_ranges if has_merged_cells else [])
        if first_row >= top and left <= column < left + sheet.width
    )
    for row, column in merged_cells:
        if grid[row][column]:
            break  # ranges overlap, which no spreadsheet writes
        grid[row][column] = grid[row - 1][column]
    return [(line, cells[:width]) for line, cells in enumerate(grid, top + 1) if (width := get_row_width(cells))]


def _format_cell(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        is_exact_integer = cell.is_integer() and abs(cell) < 2**53
        return str(int(cell)) if is_exact_integer else f"{Decimal(f'{cell:.15g}'):f}"  # Excel keeps 15 digits
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(getattr(cell, "value", cell))
