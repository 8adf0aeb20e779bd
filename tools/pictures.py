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
SHEET_ROWS = 14


def call(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def report(scratch: Path) -> Path:
    page, picture = WORK / "statistics/sstc-results/demo/report.html", scratch / "report.png"
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags = [f"--user-data-dir={scratch / 'chromium'}", "--window-size=820,1000", f"--screenshot={picture}"]
    call(*CHROMIUM.split(), *as_root, *flags, page.as_uri())
    return picture


def sheet(scratch: Path) -> Path:
    """Print the workbook's first rows with their grid, as a spreadsheet shows them."""
    workbook = openpyxl.load_workbook(WORK / "analysts/sheet.xlsx")
    rows = workbook.worksheets[0]
    rows.print_area = f"A1:{rows.cell(SHEET_ROWS, rows.max_column - 1).coordinate}"  # the last column has the stamps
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
