"""A hook of MkDocs. It adds the reference, and lays the site out as the repository is, so that links work in both."""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from typer.testing import CliRunner

import sstc_bench
from sstc_bench import augment, classifiers, cli, features, training

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"\]\((?!http)([^)#]+)")


def commands_page() -> str:
    parts = ["# Commands"]
    for words in [[], *([name] for name in cli.COMMANDS)]:
        shown = CliRunner().invoke(cli.app, [*words, "--help"], prog_name="sstc-bench").output
        parts += [*(f"## {word}" for word in words), f"```text\n{shown}```"]
    return "\n\n".join(parts)


def api_page() -> str:
    parts = ["# Python API"]
    for module in (sstc_bench, training, features, classifiers, augment):
        parts.append(f"## `{module.__name__}`")
        members = (getattr(module, name) for name in module.__all__)
        parts += [f"::: {member.__module__}.{member.__name__}" for member in members if callable(member)]
    return "\n\n".join([*parts, "## `sstc_bench.settings`", "::: sstc_bench.settings.Range"])


def method_pages() -> list[str]:
    return sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/methods/*.md"))


def on_config(config: MkDocsConfig) -> None:
    config["nav"].append({"Methods": [{Path(page).stem: page} for page in method_pages()]})


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = ["README.md", *(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]
    linked = {
        posixpath.normpath(posixpath.join(posixpath.dirname(page), target))
        for page in pages
        for target in LINK.findall((ROOT / page).read_text("utf-8"))
    }
    site = [file for file in files if file.src_dir != config.docs_dir]  # the theme's
    for path in sorted({*pages, *linked}):
        if (ROOT / path).is_file():
            inclusion = InclusionLevel.INCLUDED if path in pages else InclusionLevel.NOT_IN_NAV
            site.append(File(path, str(ROOT), config.site_dir, config.use_directory_urls, inclusion=inclusion))
    for path, content in (("reference/commands.md", commands_page()), ("reference/api.md", api_page())):
        site.append(File(path, None, config.site_dir, config.use_directory_urls))
        site[-1].content_string = content
    return Files(site)
