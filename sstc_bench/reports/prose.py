"""The sentences of the HTML report. They are built from the same tested cells as the tables' marks."""

from collections.abc import Sequence

from sstc_bench import __version__
from sstc_bench.data.cards import all_cards
from sstc_bench.language import ENGLISH
from sstc_bench.models.readout import OWN_POOLING
from sstc_bench.plugins.registry import discover
from sstc_bench.profiles import PROFILES, Profile, get_profile
from sstc_bench.reports import notes, significance
from sstc_bench.reports.blocks import Block
from sstc_bench.reports.cell import NOT_IN_PERCENT, REMARKS, Cell, p_text
from sstc_bench.reports.compare import Comparison
from sstc_bench.runs.options import command_line, seeds_text
from sstc_bench.runs.record import CALIBRATION, TITLES, EncoderInfo, Record
from sstc_bench.stats.paired import Paired, seeds_to_detect, size_to_detect

FILE_FLAGS = {
    "text": "text-column",
    "label": "label-column",
    "sheet": "sheet",
    "separator": "separator",
    "no_label": "no-label",
    "keep_label": "keep-label",
}
TEST_CITATIONS = {
    "holm": """@article{holm1979simple,
  author = {Sture Holm},
  title = {A Simple Sequentially Rejective Multiple Test Procedure},
  journal = {Scandinavian Journal of Statistics},
  year = {1979}
}""",
    "crossed": """@article{satterthwaite1946approximate,
  author = {Franklin E. Satterthwaite},
  title = {An Approximate Distribution of Estimates of Variance Components},
  journal = {Biometrics Bulletin},
  year = {1946}
}""",
    "overlap": """@article{nadeau2003inference,
  author = {Claude Nadeau and Yoshua Bengio},
  title = {Inference for the Generalization Error},
  journal = {Machine Learning},
  year = {2003}
}""",
}


def headline(block: Block, metric: str) -> str:
    cells = [cell for cell in block.cells[metric] if cell.records]
    if not cells:
        return f"These runs did not keep their probabilities, so they have no {TITLES[metric]}."
    best = [cell for cell in cells if cell.merit == max(each.merit for each in cells)]
    score, name = best[0].show(best[0].mean) + "%" * (metric not in NOT_IN_PERCENT), TITLES[metric]
    if len(cells) == 1:
        return f"{best[0].label} has a mean {name} of {score}. Nothing else was run to compare it with."
    leaders = f"{notes.listing(cell.label for cell in best)} {'share' if best[1:] else 'has'}"
    lead = f"{leaders} the {'lowest' if metric in CALIBRATION else 'highest'} mean {name}, {score}."
    if not any(cell.p_holm is not None for cell in cells):
        return f"{lead} No test was possible, so that may be chance."
    winners = [cell.label for cell in cells if cell.mark == "*"]
    who = f"{notes.listing(winners or ['No method'])} {'are' if winners[1:] else 'is'}"
    allowed = "" if winners else significance.largest_gain(cells)
    return f"{lead} {who} significantly better than {block.baseline}. {allowed}".strip()


def verdict(cell: Cell, comparisons: int) -> str:
    pair = cell.paired
    assert pair
    unit = "nats" if cell.metric == "log_loss" else "points"
    gap = f"{cell.show(abs(pair.diff))} {unit} {'above' if pair.diff >= 0 else 'below'} {cell.baseline}"
    flag = f" It predicted nearly one class in {cell.collapses} of {len(cell.records)} runs." if cell.collapses else ""
    if pair.is_identical:
        return f"{cell.label} scored exactly as {cell.baseline} did on every seed.{flag}"
    if pair.ci_low is None or pair.ci_high is None:
        return f"{cell.label} is {gap} ({REMARKS[pair.remark]}).{flag}"
    interval = f"95% interval {cell.show(pair.ci_low, signed=True)} to {cell.show(pair.ci_high, signed=True)}"
    evidence = f"{interval}; corrected p {p_text(cell.p_holm)}"
    if cell.significant:
        scope = "" if pair.test == "crossed" or pair.overlap else " on this test set"
        way = "better" if cell.is_ahead else "worse"
        return f"{cell.label} is significantly {way}{scope}: {gap} ({evidence}).{flag}"
    further = [significance.largest_gain([cell]), "" if cell.metric in NOT_IN_PERCENT else advice(pair, comparisons)]
    advised = "".join(f" {each}" for each in further if each)
    return f"{cell.label} is {gap}, which is not significant ({evidence}).{advised}{flag}"


def advice(pair: Paired, comparisons: int) -> str:
    """Say what it would take to detect a difference of one point."""
    point = "a one-point difference"
    if pair.test != "crossed" or pair.crossed is None:
        if (seeds := seeds_to_detect(pair, comparisons)) is None:
            return f"No practical number of seeds would detect {point}: that takes more labelled test rows."
        return f"About {seeds:,} seeds would detect {point}{'' if pair.overlap else ' on this test set'}."
    seeds, texts = size_to_detect(pair.crossed, comparisons)
    if seeds is None:
        return f"No practical number of seeds or test texts would detect {point}."
    if texts > pair.crossed.texts:
        return (
            f"More seeds alone would hardly detect {point}. That takes more test texts, about "
            f"{texts:,} where there are {pair.crossed.texts:,}, and {max(seeds, pair.crossed.seeds):,} seeds."
        )
    if seeds <= pair.crossed.seeds:
        return f"These seeds and test texts would very likely have detected {point}."
    return f"About {seeds:,} seeds would detect {point}."


def _reading_flags(encoder: EncoderInfo, usual: Profile | None) -> dict[str, object]:
    """Return the flags that turn the usual profile into this way of reading. A false value needs no flag."""
    names, readers = [each.name for each in encoder.readers], usual.readers if usual else ()
    has_usual_encoders = names == [each.encoder for each in readers]
    has_views = any(each.masks for each in readers) or (encoder.template and encoder.keep == "ends")
    if not has_views and (has_usual_encoders or not encoder.beside):
        plain = usual and usual.reader
        usual_length = not encoder.template and encoder.max_tokens == getattr(plain, "max_tokens", None)
        flags: dict[str, object] = {
            "encoder": not has_usual_encoders and encoder.name,
            "template": encoder.template,
            "keep": (encoder.template or encoder.keep != "start") and encoder.keep,
            "max-tokens": not usual_length and encoder.max_tokens,
            "window": _window_flag(encoder, plain.window if plain else None),
            "pooling": encoder.pooling != OWN_POOLING and not encoder.template and encoder.pooling,
        }
    else:
        flags = {"views": encoder.views}
        for reader, plain in zip(encoder.readers, get_profile("strong", views=encoder.views).readers, strict=True):
            for key in ("template", "keep", "max_tokens", "pooling"):
                if getattr(reader, key) != getattr(plain, key):
                    flags[key.replace("_", "-")] = getattr(reader, key)
            if window := _window_flag(reader, plain.window):
                flags["window"] = window
    for reader in (each for each in encoder.readers if each.trained_tokens):  # --max-tokens makes the two limits one
        flags["max-tokens"] = reader.trained_tokens == reader.max_tokens and reader.max_tokens
    return flags


def _window_flag(encoder: EncoderInfo, usual: int | None) -> int | None:
    """Return the --window that gives this reading, if the usual one does not. One pass is a window of all tokens."""
    window = encoder.window or encoder.max_tokens
    return window if usual and not encoder.template and window != min(usual, encoder.max_tokens) else None


def _own_language(record: Record) -> str:
    """Return the language that a run with no --language would take the data to be in."""
    if record.data.language:
        return record.data.language
    return card.language if (card := all_cards().get(record.dataset)) else ENGLISH


def command(runs: Sequence[Record], out: str, control: bool = False) -> str:
    """Return the command that makes one row's runs."""
    first = runs[0]
    if first.imported:
        return command_line(["import", "SPLITS"], {"method": first.method, "out": out})
    protocol = first.protocol
    usual = get_profile(first.profile, language=first.language) if first.profile in PROFILES else None
    options = {
        "methods": first.method,
        "plugin": first.plugin,
        "dataset": first.data.source or first.dataset,
        **{flag: first.data.columns.get(field) for field, flag in FILE_FLAGS.items()},
        "classes": first.data.classes_file,
        "labels": first.labels,
        "unlabeled": protocol.unlabeled_asked,
        "dev": protocol.dev,
        "imbalance": protocol.imbalance != "none" and protocol.imbalance,
        "imbalance-ratio": protocol.imbalance_ratio != 2 and f"{protocol.imbalance_ratio:g}",
        "imbalance-shape": protocol.imbalance_shape != "step" and protocol.imbalance_shape,
        "stray": protocol.stray,
        "seeds": seeds_text([run.seed for run in runs]),
        "profile": first.profile,
        "language": first.language != _own_language(first) and first.language,
        **_reading_flags(first.encoder, usual),
        "tuned": protocol.tuned and (first.tuning.file if first.tuning else "tuned.toml"),
        "threads": first.environment.get("threads", 1) > 1 and first.environment["threads"],
        "baseline": "none",
        "out": out,
    }
    flags: dict[str, object] = {flag: value for flag, value in options.items() if value}
    flags["prefix"] = next((each.prefix for each in first.encoder.readers if each.prefix is not None), None)
    tuned = first.tuning.chose if first.tuning else ()
    flags["set"] = [f"{first.method}.{key}={value}" for key, value in first.given.items() if key not in tuned]
    flags |= {"no-header": "no_header" in first.data.columns, "holdout": protocol.holdout, "control": control}
    forced = f"SSTC_BENCH_PRECISION={first.forced_precision} " if first.forced_precision else ""
    return forced + command_line(["run"], flags)


def methods_paragraph(comparison: Comparison, records: Sequence[Record]) -> str:
    blocks = comparison.blocks
    names = notes.unique(cell.label for block in blocks for cell in block.cells[comparison.shown[0]] if cell.records)
    versions = notes.unique(r.environment.get("versions", {}).get("sstc-bench", __version__) for r in records)
    seeds = sorted({len(cell.records) for block in blocks for cell in block.cells[comparison.shown[0]]} - {0})
    said = [
        f"We ran {notes.listing(names)} with sstc-bench {notes.listing(versions)} on "
        f"{'; '.join(notes.unique(block.title for block in blocks))}.",
        f"Each score is the mean over {notes.seeds(*seeds)}.",
        "A seed gives every method the same split.",
        *notes.unique(notes.reading(block.sample) for block in blocks),
    ]
    cells = [cell for block in blocks for cell in block.cells[comparison.shown[0]]]
    said += notes.tuning(cells)
    if tests := notes.unique(significance.name_of_test(cell.paired) for cell in cells if cell.paired):
        said.append(
            f"Differences from {notes.listing(notes.unique(block.baseline for block in blocks))} were tested with a "
            f"two-sided {' or '.join(tests)}, with Holm's correction over the methods of each data set, "
            "budget and metric."
        )
    if any(cell.paired and cell.paired.test == "crossed" for cell in cells):
        said.append("Seeds and test texts were crossed random effects, with Satterthwaite's degrees of freedom.")
    if any(cell.control for cell in cells):
        said.append("Each method was also tested against itself with no unlabelled text.")
    if any(record.split.overlap for record in records):
        said.append("Where each seed drew its own test rows, the variance was corrected as by Nadeau and Bengio.")
    return " ".join(said)


def bibliography(records: Sequence[Record]) -> str:
    known, cards = discover(), all_cards()
    entries = [known[r.method].citation for r in records if r.method in known and not r.plugin]
    entries += [cards[r.dataset].citation for r in records if r.dataset in cards]
    tests = {"overlap" if r.split.overlap else "crossed" if r.predictions else "" for r in records} | {"holm"}
    entries += [citation for test, citation in TEST_CITATIONS.items() if test in tests]
    return "\n\n".join(notes.unique(entry.strip() for entry in entries))
