"""The sentences under a table: how its runs were made, and what its numbers cannot show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from sstc_bench.models.cuts import Cut
from sstc_bench.models.readers import CHARACTERS
from sstc_bench.models.readout import OWN_POOLING
from sstc_bench.reports.cell import NOT_IN_PERCENT, Cell, collapsed, number
from sstc_bench.runs.record import CALIBRATION, EncoderInfo, Record
from sstc_bench.stats.crossed import has_contributions
from sstc_bench.stats.paired import ALPHA, TESTS, Paired, smallest_wilcoxon_p
from sstc_bench.storage.digests import digest

TOO_FEW_SEEDS = 3


def trained(layers: int | None) -> str:
    return {0: "frozen", None: "all layers trained"}.get(layers, f"top {layers} layers trained")


def unique(sentences: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, sentences)))


def listing(names: Iterable[str]) -> str:
    *most, last = names
    if any(", " in name for name in most):
        return f"{'; '.join(most)}; and {last}"
    return f"{', '.join(most)} and {last}" if most else last


def seeds(*counts: int) -> str:
    return f"{' or '.join(map(str, sorted(counts)))} seed{'' if counts == (1,) else 's'}"


def budget(labels: str) -> str:
    if labels.startswith("total:"):
        return f"{labels.removeprefix('total:')} labels in all"
    counted = f"{labels} labelled" if "%" in labels else f"{labels} labels per class"
    return {"all": "all labels", "0": "no labels", "given": "the given labels"}.get(labels, counted)


def tokens(encoder: EncoderInfo) -> str:
    part = {"end": "last", "ends": "first and last"}.get(encoder.keep, "first")
    said = f"{part} {encoder.max_tokens} tokens" + (" in all" if encoder.keep == "ends" else "")
    return f"{said} in windows of {encoder.window}" if encoder.window else said


def layers(encoder: EncoderInfo) -> str:
    """Say which layers train, whichever of the encoders they belong to."""
    each = next((each for each in encoder.readers if each.trained_layers != 0), encoder)
    merges = each.trained_tokens and each.trained_tokens < each.max_tokens
    return trained(each.trained_layers) + (f" on those tokens merged into {each.trained_tokens}" if merges else "")


def _how_read(encoder: EncoderInfo) -> list[str]:
    facts = [trained(encoder.trained_layers), tokens(encoder)]
    if encoder.trained_tokens:
        facts = [trained(0), tokens(encoder), f"and {layers(encoder)}"]
    if encoder.pooling != OWN_POOLING and not encoder.template:
        facts.append(f"{encoder.pooling} pooling")
    parts = [f"encoder {encoder.name} ({', '.join(facts)})"] if encoder.name else []
    if encoder.template:
        parts.append(f'template "{encoder.template}"')
    if encoder.prefix:
        parts.append(f'prefix "{encoder.prefix}"')
    return parts


def reading(record: Record) -> str:
    """State the profile, encoders, template and dev labels."""
    parts = ["Imported" if record.imported else f"Profile {record.profile}"]
    parts += [part for encoder in record.encoder.readers for part in _how_read(encoder)]
    parts += ["character n-grams"] * (record.encoder.lexical == CHARACTERS)
    asked = record.protocol.dev
    dev = f"{record.split.dev:,} dev labels" if asked in (0, "all") else f"{asked:,} dev labels per class"
    return "; ".join([*parts, dev if record.split.dev else "no dev labels"]) + "."


def sizes(record: Record) -> str:
    split, protocol = record.split, record.protocol
    scored = "held-out training" if protocol.holdout else "test"
    said = [f"{split.labeled:,} labelled, {split.unlabeled:,} unlabelled and {split.test:,} {scored} texts."]
    sets = {"labeled": "labelled set is", "unlabeled": "unlabelled set is", "both": "two training sets are"}
    if protocol.imbalance in sets:
        said.append(f"The {sets[protocol.imbalance]} imbalanced, {protocol.skew}.")
    if protocol.stray:
        source, _, share = protocol.stray.rpartition(":")
        said.append(f"{100 * float(share):g}% of the pool is stray texts from {source}.")
    return " ".join(said)


def circumstances(record: Record) -> dict[str, str]:
    """Return a few words for each way in which two runs on one data set and budget can be incomparable."""
    encoder, protocol = record.encoder, record.protocol
    frozen = (each.model_copy(update={"trained_layers": 0, "trained_tokens": None}) for each in encoder.beside)
    beside = "; ".join(part for each in frozen for part in _how_read(each))
    imbalance = f"{protocol.imbalance} imbalanced {protocol.skew}"
    return {
        "profile": record.profile,
        "encoder": encoder.name + (f" #{encoder.identity[:6]}" if encoder.identity not in ("", encoder.name) else ""),
        "layers": layers(encoder),
        "template": f'template "{encoder.template}"' if encoder.template else "no template",
        "tokens": tokens(encoder),
        "beside": f"beside {beside}" if beside else "one encoder",
        "lexical": f"LSA of {encoder.lexical}",
        "pooling": f"{encoder.pooling} pooling",
        "prefix": {None: "own prefix", "": "no prefix"}.get(encoder.prefix, f'prefix "{encoder.prefix}"'),
        "unlabeled": f"{protocol.unlabeled_asked} unlabelled" if protocol.unlabeled_asked else "the default pool",
        "dev": f"{protocol.dev} dev labels",
        "imbalance": "balanced" if protocol.imbalance == "none" else imbalance,
        "stray": f"stray {protocol.stray}" if protocol.stray else "no stray texts",
        "holdout": "held-out rows" if protocol.holdout else "test rows",
        "tuned": "tuned" if protocol.tuned else "untuned",
        "described": f"class names #{digest(record.described)[:6]}" if record.described else "bare class names",
        "data": f"data #{record.data.digest[:6]}",
    }


def _fact(key: str, value: str) -> str:
    """Put one of a record's details into words."""
    in_words = {("augmenter", "none"): "no augmentation", ("view", "inputs"): "reads the shared input vectors"}
    openings = {
        "augmenter": "unlabelled texts are augmented by",
        "weak_augmenter": "the weak augmentation is",
        "h1": "first classifier",
        "h2": "second classifier",
        "view": "featurizer",
    }
    return in_words.get((key, value), f"{openings.get(key, key)} {value}")


def methods(cells: Sequence[Cell], with_settings: bool = True) -> list[str]:
    """State the augmenters, featurizers and chosen settings, naming together the methods that share them."""
    named: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        for record in cell.records[:1]:
            facts = [_fact(key, value) for key, value in record.details.items() if value != record.method]
            if record.read_descriptions:
                facts.append("read the class names")
            if record.imported:
                facts.append("imported predictions, made elsewhere with whatever model and knowledge their author used")
            for key, value in record.given.items():
                if key in record.idle:
                    facts.append(f"{key}={value} had no effect")
                elif with_settings and key not in (*record.details, *(record.tuning.chose if record.tuning else ())):
                    facts.append(f"{key}={value}")
            named["; ".join(facts)].append(cell.label)
    return [f"{listing(unique(labels))}: {facts}." for facts, labels in named.items() if facts]


def tuning(cells: Sequence[Cell]) -> list[str]:
    """State who was tuned and how; and where some were, who was not."""
    named: dict[str, list[str]] = defaultdict(list)
    head_start = ""
    is_any_tuned = any(record.tuning for cell in cells for record in cell.records[:1])
    for cell in cells:
        for record in cell.records[:1]:
            if (search := record.tuning) and search.chose:
                effort = f"{search.trials} trials each on held-out training rows of {listing(search.datasets)}"
                named[f"Tuned with {effort}, which looked at {search.labels_seen:,} labels"].append(cell.label)
                if not search.from_untuned and record.profile != "paper":
                    head_start = (
                        "That search started from each method's defaults. Those of the built-in methods had won "
                        "earlier trials, which are not counted here. Tune again for an equal effort."
                    )
            elif record.protocol.tuned or (is_any_tuned and not record.imported):
                named["Not tuned"].append(cell.label)
    return unique([*(f"{how}: {listing(unique(labels))}." for how, labels in named.items()), head_start])


def controls(twins: Sequence[Cell]) -> list[str]:
    plain = [cell.label for cell in twins if any("empty_pool" in record.notes for record in cell.records)]
    said = [f"{label} is the supervised loss alone, since the method's loss always reads the pool." for label in plain]
    said.append("The input features are also fitted on the unlabelled texts, so even the baseline can gain from them.")
    return said + _failures(twins)


def cautions(families: Sequence[Sequence[Cell]], test: str, reference: str = "the baseline") -> list[str]:
    """State what the marks mean and what could mislead. A family is the cells that one Holm correction covers."""
    cells = [cell for family in families for cell in family]
    records, pairs = [r for cell in cells for r in cell.records], [cell.paired for cell in cells if cell.paired]
    found = tests(cells, test, reference)
    if any(len(pair.differences) == 1 for pair in pairs) or {len(c.records) for c in cells if c.records} == {1}:
        found.append("With one seed there is no spread, and nothing can reach significance. Use six or more.")
    if test == "wilcoxon":
        found += map(_wilcoxon_limit, families)
    most_seeds = max((len(cell.records) for cell in cells), default=0)
    found += _collapses(cells) + _cuts(records) + _asked(cells)
    found += [
        f'{model} put its own prompt "{said}" before each text.' for r in records for model, said in r.prefixes.items()
    ]
    for cell in cells:
        if cell.paired and len(cell.paired.differences) < most_seeds:
            count = len(cell.paired.differences)
            counts = {len(other.paired.differences) for other in cells if other.paired and other.label == cell.label}
            where = "" if counts == {count} else " in some of its cells"
            found.append(f"{cell.label} is paired with {cell.baseline} on {seeds(count)} only{where}.")
    if lacking := unique(cell.label for cell in cells if cell.lacking):
        found.append(f"Imported and older runs kept no probabilities, and so lack calibration: {listing(lacking)}.")
    for reason in unique(cell.untested for cell in cells):
        rows = listing(unique(cell.label for cell in cells if cell.untested == reason))
        found.append(f"Not tested, with {reason}: {rows}.")
    computed = [record.environment for record in records if record.environment.get("precision")]
    if len({(each.get("device"), each["precision"]) for each in computed}) > 1:
        found.append("These runs were made on different devices or at different precisions.")
    return unique(found + _failures(cells))


def _collapses(cells: Sequence[Cell]) -> list[str]:
    """Count each row's collapsed runs. A run counts once, though it may stand in several columns."""
    runs: dict[str, dict[int, Record]] = defaultdict(dict)
    for cell in cells:
        runs[cell.label] |= {id(record): record for record in cell.records}
    counts = {label: sum(map(collapsed, found.values())) for label, found in runs.items()}
    shares = {label: f"{count} of {len(runs[label])}" for label, count in counts.items() if count}
    if len(shares) > 3:
        return [f"! Runs that predict nearly one class: {listing(f'{label} {n}' for label, n in shares.items())}."]
    return [f"! {label} predicts nearly one class in {share} runs." for label, share in shares.items()]


def _cuts(records: Sequence[Record]) -> list[str]:
    """Say which encoders truncated a tenth or more of the texts."""
    shares: dict[tuple[str, int], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        for cut in map(Cut._make, record.cuts):
            shares[cut.model, cut.tokens][record.dataset].append(cut.share)
    return [
        f"{model} reads {count:,} tokens of a text, and about "
        f"{listing(f'{fmean(each):.0%} of the texts of {name}' for name, each in by_dataset.items())} are longer."
        for (model, count), by_dataset in shares.items()
    ]


def _asked(cells: Sequence[Cell]) -> list[str]:
    """State what each row asked of language models, and how many answers could not be used."""
    runs: dict[tuple[str, str], dict[int, tuple[int, int, int]]] = defaultdict(dict)
    for cell in cells:
        for record in cell.records:
            for model, tally in record.asked.items():
                runs[cell.label, model][id(record)] = tally
    said = []
    for (label, model), tallies in runs.items():
        texts, tokens, unusable = (sum(each) for each in zip(*tallies.values(), strict=True))
        cost = f", with {tokens / len(tallies):,.0f} tokens" if tokens else ""
        said.append(f"{label} asked {model} about {texts / len(tallies):,.0f} texts per run{cost}.")
        if unusable:
            said[-1] += (
                f" {unusable:,} of {texts:,} answers were refusals or unusable; on a test text that is an error."
            )
    return said


def _failures(cells: Sequence[Cell]) -> list[str]:
    return unique(f"{cell.label} failed on {seeds(len(cell.failures))}." for cell in cells if cell.failures)


def name_of_test(pair: Paired) -> str:
    return "corrected resampled t-test" if pair.overlap else TESTS[pair.test]


def tests(cells: Sequence[Cell], test: str, reference: str) -> list[str]:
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
    if (most := max(len(pair.differences) for _, pair in tested)) <= TOO_FEW_SEEDS and "" in marks:
        few = f"{seeds(most)} are too few: even a large difference can go unmarked. Use six or more."
        said = [f"For the {names}, {few}"] if marks == {""} else [*said, few]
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


def _wilcoxon_limit(family: Sequence[Cell]) -> str:
    counts = [len(cell.paired.differences) for cell in family if cell.paired and len(cell.paired.differences) > 1]
    if not counts or (least := len(counts) * smallest_wilcoxon_p(min(counts))) < ALPHA:
        return ""
    enough = next(n for n in range(2, 64) if len(counts) * smallest_wilcoxon_p(n) < ALPHA)
    corrected = f" over {len(counts)} comparisons" if len(counts) > 1 else ""
    return (
        f"With {min(counts)} seeds the Wilcoxon test cannot reach significance{corrected}: "
        f"its smallest p is {min(least, 1):.3g}. Use {enough} or more."
    )
