"""Tell a file's format: by its suffix or, for a text file, by its first lines."""

import itertools
import re
from pathlib import Path
from typing import Literal

from sstc_bench.data.files.text import read_lines
from sstc_bench.errors import InputError

Format = Literal["workbook", "parquet", "json", "fasttext", "delimited"]
BY_SUFFIX: dict[str, Format] = {
    ".xlsx": "workbook",
    ".xlsm": "workbook",
    ".parquet": "parquet",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
}
ARCHIVES = (".zip", ".gz", ".bz2", ".xz", ".zst", ".7z", ".tar", ".tgz")
DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".xls", ".xlsb", ".ods", ".numbers")
STORED_DATA = (".sav", ".dta", ".sas7bdat", ".rds", ".rdata", ".pkl", ".feather", ".arrow", ".db", ".sqlite")
# Text formats that are no tables. Each pattern is matched at the file's start.
OTHER_FORMATS = {
    "RIS": r"(.*\n){0,10}TY {1,2}- .*\n+[A-Z][A-Z0-9] {1,2}- ",
    "PubMed's format": r"PMID- \d",
    "EndNote's format": r"%0 .*\n%",
    "Web of Science's plain text": r"FN .*\nVR \d",
    "BibTeX": r"(.*\n){0,10}@[A-Za-z]+\{[^\s,]*,\s*\w+\s*=",
    "ARFF": r"(%.*\n|\n)*@(relation|RELATION)\s",
    "XML or HTML": r"<(\?xml |!DOCTYPE |!doctype |html[ >])",
}


def format_of(path: Path) -> Format:
    """Return how to read a file, or stop and name a format that we do not read."""
    suffix = path.suffix.lower()
    if suffix in BY_SUFFIX:
        return BY_SUFFIX[suffix]
    if suffix in ARCHIVES:
        raise InputError(f"{path.name} is compressed. Unpack it, and give the file inside.")
    if suffix in (*DOCUMENTS, *STORED_DATA):
        raise InputError(f"Cannot read {path.name}. Save it as .csv, .tsv, .jsonl, .parquet or .xlsx.")
    start = "".join(line[:1000] for line in itertools.islice(read_lines(path), 100)).lstrip()
    for name, pattern in OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise InputError(f"{path} is {name}, not a table. Export it as CSV.")
    if suffix in (".csv", ".tsv"):
        return "delimited"
    if re.match(r'(\[\s*)?\{\s*"', start):
        return "json"
    return "fasttext" if re.search("^__label__", start, re.MULTILINE) else "delimited"
