"""The PGPL paper's claims, each with a verdict that follows from its tests by one rule."""

from collections.abc import Iterator

import pandas as pd

from sstc_bench.reports.cell import number
from sstc_bench.wording import counted
from tools.sections.stored import markdown, read_table, stored_profiles, with_verdicts

TESTED = ["diff", "ci_low", "ci_high", "p_holm"]


def verdict(tests: pd.DataFrame) -> str:
    """Judge a claim by its tests, in each of which a win is in its favour."""
    if tests.lost.any():
        return "Mixed" if tests.won.any() else "Contradicted"
    return "Supported" if tests.won.all() else "Partly supported" if tests.won.any() else "No difference found"


def evidence(tests: pd.DataFrame) -> str:
    said = f"{counted(len(tests), 'test')}: {tests.won.sum()} for and {tests.lost.sum()} against."
    if (undecided := tests[~tests.won & ~tests.lost]).empty:
        return said
    is_score = set(tests.metric) != {"silhouette"}
    gain = f"{number(undecided.ci_high.max())} points" if is_score else f"{undecided.ci_high.max():.3f}"
    return f"{said} Where the test is undecided, the intervals allow a gain of up to {gain}."


def reversed_tests(cells: pd.DataFrame) -> pd.DataFrame:
    """Turn tests of a row against PGPL into tests of PGPL against that row."""
    return with_verdicts(cells.assign(diff=-cells["diff"], ci_low=-cells.ci_high, ci_high=-cells.ci_low))


def _against_rivals(study: str, profile: str) -> pd.DataFrame:
    cells = read_table(study, profile).dropna(subset="claim_diff")
    return with_verdicts(cells.assign(**{name: cells[f"claim_{name}"] for name in TESTED}))


Claims = Iterator[tuple[str, pd.DataFrame]]


def _table2(profile: str) -> Claims:
    tests = _against_rivals("pgpl-table2", profile)
    for rival, name in {"supervised": "the baseline", "uda": "UDA", "mixtext": "MixText"}.items():
        yield f"PGPL beats {name}", tests[tests.method == rival]


def _table4(profile: str) -> Claims:
    imbalanced = _against_rivals("pgpl-table4", profile).query("column != 'bal. / bal.'")
    strongest = imbalanced.loc[imbalanced.groupby(["dataset", "column"])["mean"].idxmax()]
    yield "PGPL beats its strongest rival under imbalance", strongest


def _table5(profile: str) -> Claims:
    classes = read_table("pgpl-table5", profile).query("method == 'without PGP' and column != 'All classes'")
    yield "PGP improves every class", reversed_tests(classes)


def _table6(profile: str) -> Claims:
    for part in ("PGP", "PAC", "TSA"):
        ablated = read_table("pgpl-table6", profile).query(f"method == 'without {part}'")
        yield f"{part} raises the accuracy", reversed_tests(ablated)


def _figure3(profile: str) -> Claims:
    silhouettes = read_table("pgpl-figure3", profile).query("method == 'pgpl' and metric == 'silhouette'")
    yield "PAC separates the classes, by their silhouette", silhouettes


CLAIMS = {"table2": _table2, "table4": _table4, "table5": _table5, "table6": _table6, "figure3": _figure3}
LIMITS = {"table4": " on AG News. The paper's evidence appears to be from Yahoo! Answers, which we cannot run"}
REMARKS = {"table5": " Each test is of one class's accuracy.", "figure3": " Its largest gain is {gain:.3f}."}


def claims(profile: str) -> str:
    """Judge each claim whose study has stored runs in this profile."""
    rows = [["Claim", "Verdict", "Our tests"]]
    for place, claims_of in CLAIMS.items():
        link = f"[{place[:-1].title()} {place[-1]}](/results/pgpl-{place}/table-{profile}.md)"
        for claim, tests in claims_of(profile) if profile in stored_profiles(f"pgpl-{place}") else ():
            said = evidence(tests) + REMARKS.get(place, "").format(gain=tests["diff"].max())
            rows.append([f"{claim} ({link})", f"**{verdict(tests)}**{LIMITS.get(place, '')}", said])
    return markdown(rows)
