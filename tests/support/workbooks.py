"""Excel workbooks for tests."""

import io

import openpyxl


def build_workbook(rows):
    """Return the bytes of an .xlsx file with one sheet of `rows`."""
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    stream = io.BytesIO()
    workbook.save(stream)
    return stream.getvalue()
