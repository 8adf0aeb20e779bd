"""`make outputs`: run the commands that the manual shows, and write what they print into its pages.

A comment marks the block after it. A page's marked blocks run in order, in a new folder under build/outputs that holds
the files of docs/examples. If a `text` block comes next, it is replaced by the standard output.

    <!-- make outputs -->                    runs an `sh` or `python` block
    <!-- make outputs: lines 1-8, 20- -->    shows only those lines
    <!-- make outputs: paragraphs 2-3 -->    shows only those paragraphs
    <!-- make outputs: messages -->          shows standard error too; `messages; lines 1-2` combines the two
    <!-- make outputs: error -->             the same, for a command that must fail
    <!-- make outputs: save mine.py -->      saves a block of any language as a file

Only stale pages are run, unless pages are named: python -m tools.outputs docs/analysts.md.
"""

import ast
import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from sstc_bench.plugins import registry
from sstc_bench.profiles import PROFILES
from sstc_bench.storage.digests import digest

ROOT = Path(__file__).parents[1]
WORK = ROOT / "build/outputs"
BLOCK = re.compile(
    r"(?P<source><!-- make outputs:? ?(?P<options>[^>]*?) ?-->\n+```(?P<language>\w+)\n(?P<code>.*?)```\n)"
    r"(?:\n```text\n(?P<printed>.*?)```\n)?",
    re.DOTALL,
)
STAMP = re.compile(r"\n<!-- outputs (\w+) -->\n")
SHORTEST_PHRASE = 24
"""In characters. A shorter string of the source could be in an output by chance."""


def pages() -> list[Path]:
    every = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    return [page for page in every if BLOCK.search(page.read_text("utf-8"))]


@functools.cache
def phrases() -> set[str]:
    """Return the lines of the strings in the package's source, of which all messages are made."""
    files = [*ROOT.glob("sstc_bench/**/*.py"), *ROOT.glob("methods/*.py")]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8"))))
    strings = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return {line for string in strings for line in string.splitlines() if len(line) >= SHORTEST_PHRASE}


def fingerprint(text: str) -> str:
    """Digest a page's marked blocks and what their output depends on, without running them.

    It changes if a block is edited, if the source rewords a phrase that an output shows, or if a profile or a method
    that the blocks name gets a new version. It misses a line that a command has newly begun to print.
    """
    blocks = "".join(block[0] for block in BLOCK.finditer(text))
    words = set(re.findall(r"\w+", blocks))
    versioned: dict[str, Any] = {
        **PROFILES,
        **{name: kind for name, kind in registry.discover().items() if name in words},
    }
    versions = sorted((name, each.version) for name, each in versioned.items())
    return digest(blocks, versions, sorted(each for each in phrases() if each in blocks))


def is_stale(text: str) -> bool:
    return STAMP.findall(text) != [fingerprint(text)]


def excerpt(printed: str, options: str) -> str:
    """Keep the lines or paragraphs that the options name, with "..." where others are left out."""
    if not (asked := re.search(r"(lines|paragraphs) ([\d, -]+)", options)):
        return printed
    gap = "\n" if asked[1] == "lines" else "\n\n"
    parts, kept = printed.rstrip("\n").split(gap), set[int]()
    for first, dash, last in re.findall(r"(\d+)(-?)(\d*)", asked[2]):
        kept.update(range(int(first) - 1, int(last or len(parts)) if dash else int(first)))
    shown = [part if i in kept else "..." for i, part in enumerate(parts) if i in kept or i == 0 or i - 1 in kept]
    return gap.join(shown) + "\n"


def run(block: re.Match[str], folder: Path) -> str:
    """Run or save a block, and return it with its new output."""
    options, code = block["options"], block["code"]
    if options.startswith("save "):
        (folder / options.removeprefix("save ")).write_text(code, "utf-8")
        return block[0]
    print(code, end="", flush=True)
    done = subprocess.run(
        [sys.executable, "-c", code] if block["language"] == "python" else ["sh", "-ec", code],
        cwd=folder,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if re.search("messages|error", options) else subprocess.PIPE,
        encoding="utf-8",
    )
    if bool(done.returncode) != ("error" in options):
        raise SystemExit(f"The exit status was {done.returncode}.\n{done.stdout}{done.stderr or ''}")
    if block["printed"] is None:
        return block[0]
    printed = "".join(f"{line.rstrip()}\n" for line in done.stdout.rstrip().splitlines())
    return f"{block['source']}\n```text\n{excerpt(printed, options)}```\n"


def refresh(page: Path) -> None:
    folder = WORK / page.stem
    shutil.rmtree(folder, ignore_errors=True)
    for place in (folder, folder / "docs/examples"):
        shutil.copytree(ROOT / "docs/examples", place)
    text = BLOCK.sub(lambda block: run(block, folder), STAMP.sub("", page.read_text("utf-8")))
    page.write_text(f"{text}\n<!-- outputs {fingerprint(text)} -->\n", "utf-8")


if __name__ == "__main__":
    for each in [*map(Path, sys.argv[1:])] or [page for page in pages() if is_stale(page.read_text("utf-8"))]:
        refresh(each)
