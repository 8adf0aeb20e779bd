"""Take the manual's pictures of a report and of a labelled sheet: python -m tools.pictures.

It reads what `python -m tools.outputs docs/statistics.md docs/analysts.md` left in build/outputs, and needs Chromium,
LibreOffice and pdftoppm on the PATH.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import openpyxl
from PIL import Image, ImageChops

from tools.outputs import ROOT, WORK

IMAGES = ROOT / "docs/images"
CHROMIUM = "chromium --headless --disable-gpu --hide-scrollbars --no-first-run --disable-background-networking"
SHEET_ROWS, SHEET_COLUMNS = 14, ("text", "label", "predicted", "confidence", "final", "review", "audit")


def call(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def report(scratch: Path) -> Path:
    page, picture = WORK / "statistics/sstc-results/demo/report.html", scratch / "report.png"
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags = [f"--user-data-dir={scratch / 'chromium'}", "--window-size=820,1000", f"--screenshot={picture}"]
    call(*CHROMIUM.split(), *as_root, *flags, page.as_uri())
    return picture


def sheet(scratch: Path) -> Path:
    """Print the main columns of some rows with their grid, as a spreadsheet shows them. One row is to be labelled."""
    workbook = openpyxl.load_workbook(WORK / "analysts/sheet.xlsx")
    rows = workbook.worksheets[0]
    columns = {cell.value: cell.column_letter for cell in rows[1]}
    last = max(SHEET_ROWS, next(cell.row for cell in rows[columns["review"]][1:] if cell.value) + 3)
    for name, letter in columns.items():
        rows.column_dimensions[letter].hidden = name not in SHEET_COLUMNS
    rows.column_dimensions[columns["text"]].width = 64
    for number in range(2, last - SHEET_ROWS + 2):
        rows.row_dimensions[number].hidden = True
    rows.print_area = f"A1:{columns['audit']}{last}"
    rows.print_options.gridLines = rows.print_options.headings = True
    rows.sheet_properties.pageSetUpPr = openpyxl.worksheet.properties.PageSetupProperties(fitToPage=True)
    rows.page_setup.orientation = "landscape"
    workbook.save(copy := scratch / "sheet.xlsx")
    profile = f"-env:UserInstallation={(scratch / 'office').as_uri()}"
    call("soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", scratch, copy)
    call("pdftoppm", "-png", "-r", 150, "-singlefile", scratch / "sheet.pdf", scratch / "sheet")
    return scratch / "sheet.png"


if __name__ == "__main__":
    for take in (report, sheet):
        with tempfile.TemporaryDirectory() as folder, Image.open(take(Path(folder))) as taken:
            picture = taken.convert("RGB")
            content = ImageChops.invert(picture).getbbox()
            picture.crop(content).quantize(256).save(IMAGES / f"{take.__name__}.png", optimize=True)
