"""A hook of MkDocs. It adds the commands' help, and lays the site out as the repository, so links work in both."""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from typer.testing import CliRunner

from sstc_bench import cli

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"\]\((?!http)([^)#]+)")


def commands_page() -> str:
    parts = ["# Commands"]
    for words in [[], *([str(each.name)] for each in cli.app.registered_commands)]:
        shown = CliRunner().invoke(cli.app, [*words, "--help"], prog_name="sstc-bench").output
        parts += [*(f"## {word}" for word in words), f"```text\n{shown}```"]
    return "\n\n".join(parts)


def method_pages() -> list[str]:
    return sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/methods/*.md"))


def on_config(config: MkDocsConfig) -> None:
    config["nav"].append({"Methods": [{Path(page).stem: page} for page in method_pages()]})


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = ["README.md", "CHANGELOG.md", *(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]
    linked = {
        posixpath.normpath(posixpath.join(posixpath.dirname(page), target))
        for page in pages
        for target in LINK.findall((ROOT / page).read_text("utf-8"))
    }
    site = [file for file in files if file.src_dir != config.docs_dir]  # the theme's
    for path in sorted({*pages, *linked, *config["extra_css"]}):
        if (ROOT / path).is_file():
            inclusion = InclusionLevel.INCLUDED if path in pages else InclusionLevel.NOT_IN_NAV
            site.append(File(path, str(ROOT), config.site_dir, config.use_directory_urls, inclusion=inclusion))
    site.append(File("reference/commands.md", None, config.site_dir, config.use_directory_urls))
    site[-1].content_string = commands_page()
    return Files(site)
