"""A frame's text stays text in a workbook. The writers would make `=1+1` a formula."""

from typing import Any

from pandas.io.excel._openpyxl import OpenpyxlWriter
from pandas.io.excel._xlsxwriter import XlsxWriter


def keep_text(writer: Any) -> None:
    write = writer._write_cells

    def write_cells(self: Any, cells: Any, sheet_name: Any = None, **place: Any) -> None:
        startrow, startcol = place.get("startrow", 0), place.get("startcol", 0)
        texts = []

        def watched() -> Any:
            for cell in cells:
                if isinstance(cell.val, str) and cell.val.startswith(("=", "{=")):
                    texts.append((startrow + cell.row, startcol + cell.col, cell.val))
                yield cell

        write(self, watched(), sheet_name, **place)
        sheet = self.sheets[self._get_sheet_name(sheet_name)]
        for row, column, text in texts:
            if writer is XlsxWriter:
                sheet.write_string(row, column, text)
            else:
                sheet.cell(row + 1, column + 1).data_type = "s"

    writer._write_cells = write_cells


def install() -> None:
    keep_text(OpenpyxlWriter)
    keep_text(XlsxWriter)
