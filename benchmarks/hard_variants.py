"""Score one of our methods against supervised on each corpus and on variants that break the cluster assumption.

python -m benchmarks.hard_variants [--method M] [--profile P] [--seeds N] [--holdout] [--out DIR]
"""

import argparse
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from sstc_bench import compare, load_dataset, plan
from sstc_bench.data.corpus import NO_LABEL, Corpus, Part, Rows, encode
from sstc_bench.runs.execute import execute

Relabel = Callable[[str, str], str]


def both(corpus: Corpus, name: str, change: Callable[[Part], Part], said: str) -> Corpus:
    assert corpus.test
    caveats = [*corpus.caveats, f"A variant of {corpus.name}: {said}."]
    return replace(corpus, name=name, train=change(corpus.train), test=change(corpus.test), caveats=caveats, source="")


def take(part: Part, rows: np.ndarray) -> Part:
    return Part([part.texts[row] for row in rows], part.labels[rows])


def skewed(corpus: Corpus, name: str, shares: list[float]) -> Corpus:
    def thin(part: Part) -> Part:
        chance = np.array(shares)[part.labels] / max(shares)
        return take(part, np.flatnonzero(np.random.default_rng(0).random(len(chance)) < chance))

    said = f"classes thinned to {':'.join(f'{share:.3g}' for share in shares)} in train and test"
    return replace(both(corpus, name, thin, said), default_unlabeled=None)


def relabelled(corpus: Corpus, name: str, relabel: Relabel, said: str) -> Corpus:
    def rows(part: Part | None) -> Rows:
        assert part
        pairs = zip(part.texts, part.labels, strict=True)
        return Rows(part.texts, [None if c == NO_LABEL else relabel(text, corpus.classes[c]) for text, c in pairs])

    new = encode(rows(corpus.train), rows(corpus.test), name)
    changed = both(corpus, name, lambda part: part, said)
    return replace(
        changed, classes=new.classes, train=new.train, test=new.test, default_labels="10", default_unlabeled=None
    )


def many_small(corpora: list[Corpus], per_class: int) -> Corpus:
    def rows(parts: list[Part]) -> Rows:
        chosen = [
            (part.texts[row], f"{corpus.name}: {name}")
            for corpus, part in zip(corpora, parts, strict=True)
            for c, name in enumerate(corpus.classes)
            for row in np.random.default_rng(0).permutation(np.flatnonzero(part.labels == c))[:per_class]
        ]
        return Rows([text for text, _ in chosen], [label for _, label in chosen])

    joined = encode(rows([c.train for c in corpora]), rows([c.test for c in corpora if c.test]), "many-small")
    said = f"Up to {per_class} texts of each class of {', '.join(corpus.name for corpus in corpora)}."
    return replace(joined, default_labels="5", caveats=[said])


def variants(profile: str) -> Iterator[Corpus]:
    names = ("ag_news", "dbpedia", "20newsgroups", "ohsumed", "imdb", "demo")
    news, wiki, groups, medical, films, demo = map(load_dataset, names)
    if profile == "strong":  # the chorus study's samples, whose features it shares
        news, wiki = news.sampled(1500), wiki.sampled(400, 3500)
        groups, films = groups.sampled(130, 1200), films.sampled(2550, 5000)
    else:
        wiki, films = wiki.sampled(750, 3500), films.sampled(2250, 5000)
        yield from (news, wiki, groups, medical, films, demo)
    yield replace(groups, name="groups-few-labels", default_labels="10")
    yield replace(medical, name="ohsumed-few-labels", default_labels="5")
    few = news.sampled(2500)
    yield skewed(news, "news-skewed", [20, 6, 2, 1])
    yield skewed(news, "news-skewed-reversed", [1, 2, 6, 20])
    yield replace(skewed(news, "news-skewed-natural", [2, 1, 20, 6]), default_labels="1%")
    yield skewed(wiki, "dbpedia-skewed", [1 / (rank + 1) ** 1.3 for rank in range(14)])
    if profile != "strong":  # its sample is too small to thin
        yield replace(skewed(groups, "groups-skewed", [1 / (7 * c % 20 + 1) for c in range(20)]), default_labels="10")
    yield skewed(films, "imdb-skewed", [1, 6])
    yield relabelled(few, "news-paired", lambda _, c: str(c in ("World", "Sci/Tech")), "two topics in each class")
    yield relabelled(few, "news-one-topic", lambda _, c: str(c == "Business"), "Business against the rest")
    yield relabelled(few, "news-agency", lambda t, _: str(bool(re.search(r"Reuters|\(AP\)", t))), "is an agency named?")
    yield relabelled(wiki, "dbpedia-halves", lambda _, c: str(wiki.classes.index(c) % 2), "seven topics in each class")
    yield relabelled(
        wiki, "dbpedia-american", lambda t, _: str(bool(re.search("American|United States", t))), "is America named?"
    )
    yield many_small([groups, wiki, medical], 40)
    few = few.sampled(400) if profile == "strong" else few
    yield both(few, "news-short", lambda p: Part([" ".join(t.split()[:4]) for t in p.texts], p.labels), "four words")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--holdout", action="store_true", help="score on held-out training rows, for development")
    parser.add_argument("--method", default="protograph")
    parser.add_argument("--profile", default="quick")
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", default="results/hard-variants")
    options = parser.parse_args()
    corpora = list(variants(options.profile))
    runs = plan(options.method, corpora, profile=options.profile, seeds=options.seeds, holdout=options.holdout)
    records = execute(runs, options.out, jobs=options.jobs).records
    table = compare(list(records.values()), metric="accuracy,macro_f1")
    for format, suffix in (("csv", "csv"), ("markdown", "md")):
        Path(options.out, f"table.{suffix}").write_text(table.render(format), "utf-8")
    print(table)


if __name__ == "__main__":
    main()
