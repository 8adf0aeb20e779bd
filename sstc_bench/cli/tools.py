"""The small commands: list, check, augment and cache."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from sstc_bench.cli import options as flag
from sstc_bench.cli.console import FAILED, say
from sstc_bench.errors import InputError, UnavailableError
from sstc_bench.profiles import DEFAULT_PROFILE, MULTILINGUAL, PROFILES, Profile, get_profile

if TYPE_CHECKING:
    from sstc_bench.method import Method


def _print_section(heading: str, entries: Mapping[str, str]) -> None:
    width = max(map(len, entries), default=0)
    print(f"{heading}:", *(f"  {name:{width}}  {said}".rstrip() for name, said in entries.items()), "", sep="\n")


def _print_settings(name: str, method: "Method") -> None:
    from sstc_bench.settings import meanings

    said, idle = meanings(type(method)), method.idle_settings()
    width = max((len(str(value)) for value in method.settings.values()), default=0)
    lines = {
        key: f"{value!s:{width}}  {said[key]}" + (f" (no effect: {idle[key]})" if key in idle else "")
        for key, value in method.settings.items()
    }
    _print_section(f"Settings of {name} in {method.profile.name}", lines)


def _profile_summary(profile: Profile) -> str:
    from sstc_bench.reports.notes import trained

    encoders, layers = " and ".join(profile.encoders), trained(profile.trained_layers)
    if not profile.trained_layers:
        return f"{encoders}, {layers}"
    return f"{encoders}, frozen; beside that, {Path(profile.trained_reader.encoder).name} with its {layers}"


def list_(
    method: Annotated[str | None, Argument(help="Show this method's settings and their meanings instead.")] = None,
    profile: flag.Profile = DEFAULT_PROFILE,
    plugins: flag.Plugins = None,
) -> None:
    """Show the methods, data sets, profiles and studies."""
    from sstc_bench.data.cards import all_cards
    from sstc_bench.plugins import registry
    from sstc_bench.studies.study import built_in, load_study

    known = registry.discover(plugins or ())
    if method:
        return _print_settings(method, registry.create(method, known, {}).adopt(get_profile(profile)))
    summaries = {name: inspect.cleandoc(kind.__doc__ or "").partition("\n")[0] for name, kind in known.items()}
    methods = {name: summaries[name] for name in sorted(known) if known[name].listed}
    _print_section("Methods", methods | dict(kind.listed_as for kind in known.values() if kind.listed_as))
    cards = {name: card.title for name, card in all_cards().items()}
    _print_section("Data sets", {"demo": "SciPy's docstrings in 10 subpackages; needs no download", **cards})
    for heading, profiles in (("Profiles", PROFILES), ("Profiles for texts that are not English", MULTILINGUAL)):
        _print_section(heading, {name: _profile_summary(each) for name, each in profiles.items()})
    _print_section("Studies", {name: load_study(name).title for name in built_in()})


@flag.taking(flag.MethodOptions, flag.Reading)
def check(
    names: Annotated[
        list[str] | None, Argument(help="Methods or .py files. The default is the plug-ins' methods, or else all.")
    ] = None,
    methods: Annotated[str | None, Option(help="Methods to check, separated by commas.")] = None,
    profile: flag.Profile = "quick",
    **flags: Any,
) -> None:
    """Check on toy data that methods train, give valid probabilities, and repeat under a seed."""
    from sstc_bench.plugins import registry
    from sstc_bench.plugins.contract import check_method
    from sstc_bench.runs.options import as_list, settings_by_method

    words = as_list(",".join([*(names or []), methods or ""]))
    known = registry.discover([*flags.pop("plugins"), *(word for word in words if word.endswith(".py"))])
    asked = [word for word in words if not word.endswith(".py")] or registry.from_plugins(known)
    checked = asked or [name for name in sorted(known) if known[name].listed]
    kinds = {name: type(registry.create(name, known, {})) for name in checked}
    failed = False
    for name, chosen in settings_by_method(flags.pop("settings"), kinds).items():
        try:
            check_method(kinds[name], profile=profile, settings=chosen, **flags)
            print(f"ok       {name}", flush=True)
        except UnavailableError as error:
            if asked:
                raise
            print(f"skipped  {name}: {error}", flush=True)
        except AssertionError as error:
            failed = True
            print(f"FAILED   {error}", flush=True)
    if failed:
        raise typer.Exit(FAILED)


def augment(
    texts: Annotated[list[str] | None, Argument(help="Texts to augment, in place of a data set's.")] = None,
    dataset: Annotated[str, Option(help="A name, a file or a folder.")] = "demo",
    augmenter: Annotated[
        str, Option(help="tfidf[:PROBABILITY], synonyms, backtranslation, given or a file.")
    ] = "tfidf",
    translators: Annotated[
        str,
        Option(
            help="For back-translation: a language such as de, a model, or two models as OUT+BACK. "
            "Commas separate several."
        ),
    ] = "de",
    variants: Annotated[int, Option("--views", min=1, help="Variants of each text.")] = 1,
    show: Annotated[int, Option(min=0, help="How many texts to show.")] = 5,
    fill: Annotated[bool, Option("--all", help="Augment every training text, which fills the cache.")] = False,
    text_column: flag.TextColumn = None,
) -> None:
    """Show texts beside their augmented versions. With --all, cache those of every training text."""
    from sstc_bench.augment import Given, get_augmenter
    from sstc_bench.data.load import load_dataset, load_texts

    if (rewriter := get_augmenter(augmenter, translators)) is None:
        raise InputError("Noise acts on the network's inputs, so it has no text to show. Try --augmenter tfidf.")
    rewriter.check()
    if isinstance(rewriter, Given):
        if texts:
            raise InputError("The augmenter given knows only a data set's own texts. Give --dataset in their place.")
        data = load_dataset(dataset, text_column=text_column)
        corpus, columns = data.train.texts, rewriter.columns(data.paraphrases.columns)
        rewriter.take({name: data.paraphrases.of(name, corpus) for name in columns})
    else:
        rewriter.fit(corpus := load_texts(dataset, text_column))
    shown = texts or corpus[:: max(1, len(corpus) // max(1, show))][:show]
    say(f"Augmenter: {rewriter.description}")
    for original, *others in zip(shown, *(rewriter(shown, variant) for variant in range(variants)), strict=True):
        lines = [f"original   {original}", *(f"augmented  {other}" for other in others)]
        print(*(line.replace("\n", " ") for line in lines), "", sep="\n")
    if fill:
        for variant in range(variants):
            rewriter(corpus, variant)
        say(f"Augmented {len(corpus):,} texts.")


def cache(
    action: Annotated[str, Argument(help="show or clear.")] = "show",
    section: Annotated[
        str,
        Argument(
            help="What to clear: features, paraphrases, checkpoints, downloads or answers. "
            "all keeps the answers, which were paid for."
        ),
    ] = "all",
) -> None:
    """Show the cache's place, size and limit, or clear it."""
    from sstc_bench.errors import unknown
    from sstc_bench.storage import cache

    if action not in ("show", "clear"):
        raise unknown("action", action, ("show", "clear"))
    if action == "clear":
        say(f"Freed {cache.clear(section) / 1e6:,.1f} MB.")
    sizes = {name: f"{size / 1e6:,.1f} MB" for name, size in cache.usage().items()}
    sizes["features"] += f", limit {cache.limit_bytes() / 1e9:g} GB (SSTC_BENCH_CACHE_GB)"
    _print_section(f"Cache at {cache.root()}", sizes)
