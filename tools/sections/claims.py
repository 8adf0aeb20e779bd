"""The PGPL paper's claims, each with a verdict that follows from its tests by one rule."""

from collections.abc import Iterator

import pandas as pd

from sstc_bench.reports.cell import number
from tools.sections.stored import markdown, read_table, study_of, with_verdicts

TESTED = ["diff", "ci_low", "ci_high", "p_holm"]


def verdict(tests: pd.DataFrame) -> str:
    """Judge a claim by its tests, in each of which a win is in its favour."""
    if tests.lost.any():
        return "Mixed" if tests.won.any() else "Contradicted"
    return "Supported" if tests.won.all() else "Partly supported" if tests.won.any() else "No difference found"


def evidence(tests: pd.DataFrame) -> str:
    said = f"{len(tests)} tests: {tests.won.sum()} for and {tests.lost.sum()} against."
    if (undecided := tests[~tests.won & ~tests.lost]).empty:
        return said
    is_score = set(tests.metric) != {"silhouette"}
    gain = f"{number(undecided.ci_high.max())} points" if is_score else f"{undecided.ci_high.max():.5f}"
    return f"{said} Where the test is undecided, the intervals allow a gain of up to {gain}."


def reversed_tests(cells: pd.DataFrame) -> pd.DataFrame:
    """Turn tests of a row against PGPL into tests of PGPL against that row."""
    return with_verdicts(cells.assign(diff=-cells["diff"], ci_low=-cells.ci_high, ci_high=-cells.ci_low))


def _against_rivals(study: str) -> pd.DataFrame:
    cells = read_table(study).dropna(subset="claim_diff")
    return with_verdicts(cells.assign(**{name: cells[f"claim_{name}"] for name in TESTED}))


def _claims() -> Iterator[tuple[str, str, pd.DataFrame]]:
    for rival, name in {"supervised": "the baseline", "uda": "UDA", "mixtext": "MixText"}.items():
        tests = _against_rivals("pgpl-table2")
        yield f"PGPL beats {name}", "pgpl-table2", tests[tests.method == rival]

    systems = read_table("pgpl-table3").query("column == 'Above pgpl at K'")
    systems = reversed_tests(systems[~systems.method.str.match("supervised|pgpl|sat with")])
    on_words = systems.method.str.match("flitext|vampire|deltatrain")
    yield "PGPL beats UST, SAT, CEST and SALNet", "pgpl-table3", systems[~on_words]
    yield "PGPL beats FLiText, VAMPIRE and Delta-training", "pgpl-table3", systems[on_words]

    imbalanced = _against_rivals("pgpl-table4").query("column != 'bal. / bal.'")
    strongest = imbalanced.loc[imbalanced.groupby(["dataset", "column"])["mean"].idxmax()]
    yield "PGPL beats its strongest rival under imbalance", "pgpl-table4", strongest

    classes = read_table("pgpl-table5").query("method == 'without PGP' and column != 'All classes'")
    yield "PGP improves every class", "pgpl-table5", reversed_tests(classes)
    for part in ("PGP", "PAC", "TSA"):
        ablated = read_table("pgpl-table6").query(f"method == 'without {part}'")
        yield f"{part} raises the accuracy", "pgpl-table6", reversed_tests(ablated)
    silhouettes = read_table("pgpl-figure3").query("method == 'pgpl' and metric == 'silhouette'")
    yield "PAC separates the classes, by their silhouette", "pgpl-figure3", silhouettes


def claims() -> str:
    rows = [["Claim", "Verdict", "Our tests"]]
    for claim, study, tests in _claims():
        place = study.removeprefix("pgpl-")
        link = f"[{place[:-1].title()} {place[-1]}](/results/{study}/table-{study_of(study).profile}.md)"
        size = f" Its largest gain is {tests['diff'].max():.5f}." if study == "pgpl-figure3" else ""
        rows.append([f"{claim} ({link})", f"**{verdict(tests)}**", evidence(tests) + size])
    return markdown(rows)
