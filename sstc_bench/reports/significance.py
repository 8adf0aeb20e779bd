"""The sentences under a table about its significance tests."""

from collections.abc import Sequence

from sstc_bench.reports.cell import NOT_IN_PERCENT, Cell, number
from sstc_bench.reports.notes import listing, seeds, unique
from sstc_bench.runs.record import CALIBRATION
from sstc_bench.stats.crossed import has_contributions
from sstc_bench.stats.paired import ALPHA, TESTS, Paired, smallest_wilcoxon_p

TOO_FEW_SEEDS = 3


def name_of_test(pair: Paired) -> str:
    return "corrected resampled t-test" if pair.overlap else TESTS[pair.test]


def tests(cells: Sequence[Cell], test: str, reference: str) -> list[str]:
    """State what the marks mean, which test gave them, and what that test cannot tell."""
    tested = [(cell, cell.paired) for cell in cells if cell.paired and cell.p_holm is not None]
    if not tested:
        return []
    marks = {cell.mark for cell, _ in tested}
    ways = ("better than", "worse than") if any(cell.metric in CALIBRATION for cell in cells) else ("above", "below")
    legend = listing(
        [f"{mark} {way}" for mark, way in zip("*†", ways, strict=True) if mark in marks]
        or ["No significant difference from"]
    )
    names = " or ".join(unique(name_of_test(pair) for _, pair in tested))
    said = [f"{legend} {reference} at p < {ALPHA}: two-sided {names}, Holm-corrected."]
    unmarked = [len(pair.differences) for cell, pair in tested if not cell.mark]
    if few := {count for count in unmarked if count <= TOO_FEW_SEEDS}:
        warning = f"{seeds(*few)} are too few: even a large difference can go unmarked. Use six or more."
        says_nothing = marks == {""} and max(unmarked) <= TOO_FEW_SEEDS
        said = [f"For the {names}, {warning}"] if says_nothing else [*said, warning]
    if marks == {""}:
        said.append(largest_gain([cell for cell, _ in tested]))
    if any(pair.overlap for _, pair in tested):
        said.append("Each seed draws its own test rows, so the test sets overlap; the corrected test allows for that.")
    by_seed = [cell for cell, pair in tested if pair.test != "crossed" and not pair.overlap]
    if by_seed and test != "crossed":
        said.append("That test counts only the seeds as samples, so its marks hold for this test set only.")
    elif by_seed:
        who = "" if len(by_seed) == len(tested) else f" of {listing(unique(cell.label for cell in by_seed))}"
        could = any(has_contributions(cell.metric) for cell in by_seed)
        why = "needs predictions that were not kept" if could else "needs a score for each test text"
        said.append(f"The {TESTS['crossed']} {why}, so the t-test's marks{who} hold for this test set only.")
    return unique(said)


def largest_gain(cells: Sequence[Cell]) -> str:
    """State the largest gain and loss that these cells' intervals allow, for a verdict of no difference."""
    scores = [cell for cell in cells if not cell.metric.startswith((*CALIBRATION, *NOT_IN_PERCENT, "error:"))]
    pairs = [cell.paired for cell in scores if cell.paired and not cell.paired.is_identical]
    bounds = [bound for pair in pairs for bound in (pair.ci_low, pair.ci_high) if bound is not None]
    if not bounds:
        return ""
    gain = f"a gain of up to {number(max(bounds))} points" if max(bounds) > 0 else "no gain"
    loss = f"a loss of up to {number(-min(bounds))}" if min(bounds) < 0 else "no loss"
    return f"The 95% {'intervals allow' if pairs[1:] else 'interval allows'} {gain}, and {loss}."


def wilcoxon_limit(family: Sequence[Cell]) -> str:
    """Say so if these cells have too few seeds for the Wilcoxon test to mark any of them."""
    counts = [len(cell.paired.differences) for cell in family if cell.paired and len(cell.paired.differences) > 1]
    if not counts or (least := len(counts) * smallest_wilcoxon_p(min(counts))) < ALPHA:
        return ""
    enough = next(n for n in range(2, 64) if len(counts) * smallest_wilcoxon_p(n) < ALPHA)
    corrected = f" over {len(counts)} comparisons" if len(counts) > 1 else ""
    return (
        f"With {min(counts)} seeds the Wilcoxon test cannot reach significance{corrected}: "
        f"its smallest p is {min(least, 1):.3g}. Use {enough} or more."
    )
