"""What docs/api.md lists has every parameter documented, and an example that runs."""

import ast
import dataclasses
import doctest
import functools
import inspect
import pydoc
import re
from itertools import pairwise
from pathlib import Path

import pytest
import yaml

import sstc_bench
from sstc_bench.data import demo
from sstc_bench.data.files.columns import KEYWORDS
from sstc_bench.profiles import PROFILES, Reading
from sstc_bench.runs.options import Options
from sstc_bench.studies.reproduce import Reproduction

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text()
LISTED = {
    name: (yaml.safe_load(options) or {}).get("options", {})
    for name, options in re.findall(r"^::: (.*)\n((?: +.*\n)*)", PAGE, re.MULTILINE)
}


def parameters(function):
    return set(inspect.signature(function).parameters) - {"self", "cls"}


def documented(thing):
    """The names that a docstring explains under Args or Keyword Args."""
    sections = re.findall(r"^(?:Keyword )?Args:\n((?: +.*\n?)*)", inspect.cleandoc(thing.__doc__ or ""), re.MULTILINE)
    return set(re.findall(r"^ {4}\**(\w+): \S", "".join(sections), re.MULTILINE))


@functools.cache
def explained_attributes(kind):
    """The attributes that have a string under them, in the class or a base of ours."""
    if not kind.__module__.startswith("sstc_bench"):
        return set()
    module = ast.parse(Path(inspect.getfile(kind)).read_text())
    (body,) = (node.body for node in module.body if getattr(node, "name", "") == kind.__name__)
    own = {a.target.id for a, b in pairwise(body) if isinstance(a, ast.AnnAssign) and isinstance(b, ast.Expr)}
    return own.union(*map(explained_attributes, kind.__bases__))


def faults(thing, options):
    """The parameters and members that are shown with no explanation, or explained and not there."""
    if inspect.isroutine(thing):
        return parameters(thing) ^ (documented(thing) - set(passed_on(thing)))
    annotated = set(inspect.get_annotations(thing))
    members = options.get("members") or [name for name in {*vars(thing), *annotated} if not name.startswith("_")]
    explained, found = explained_attributes(thing), set()
    if "__init__" in vars(thing) and not dataclasses.is_dataclass(thing):
        found |= parameters(thing) ^ documented(thing)
    for name in set(members) - explained:
        member = getattr(thing, name, None)
        if inspect.isroutine(member) and callable(member):
            found |= {f"{name}({each})" for each in faults(member, {})}
        if name in annotated or not inspect.getdoc(member) or ("members" in options and member is None):
            found.add(name)
    return found


def passed_on(function):
    """The keywords that a function takes through `**`, and documents itself."""
    if function is sstc_bench.run:
        return {*parameters(sstc_bench.plan), *Options.model_fields, *KEYWORDS} - {"methods", "dataset", "flags"}
    return parameters(Reproduction) - {"study", "run", "reading"} if function is sstc_bench.reproduce else set()


def test_all_that_the_package_exports_is_listed():
    assert {f"sstc_bench.{name}" for name in sstc_bench.__all__} <= set(LISTED)


def test_every_public_parameter_is_documented():
    found = {name: faults(pydoc.locate(name), options) for name, options in LISTED.items()}
    assert {name: missing for name, missing in found.items() if missing} == {}
    for function in (sstc_bench.run, sstc_bench.reproduce):
        assert passed_on(function) - documented(function) == set()
    assert set(Reading.model_fields) <= documented(sstc_bench.run)


def test_an_undocumented_parameter_is_noticed():
    def example(named, unnamed):
        """Do nothing.

        Args:
            named: This one is explained.
            gone: So is this, which is no parameter.
        """

    assert faults(example, {}) == {"unnamed", "gone"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One folder for all examples, so that they share their stored runs."""
    return tmp_path_factory.mktemp("examples")


@pytest.fixture(scope="module")
def small_demo():
    return demo.load_demo().sampled(train=10, test=60)


@pytest.mark.parametrize("name", LISTED)
def test_the_example_prints_what_it_shows(name, quick, folder, small_demo, monkeypatch):
    monkeypatch.setattr(demo, "load_demo", lambda: small_demo)
    monkeypatch.chdir(folder)
    monkeypatch.setitem(PROFILES, "quick", quick)
    example = doctest.DocTestParser().get_doctest(pydoc.locate(name).__doc__, {}, name, None, None)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert tried and not failed
