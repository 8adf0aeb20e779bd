"""The sentences under a table that say how its runs were made, and the phrases that all notes share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sstc_bench.models.readers import CHARACTERS
from sstc_bench.models.readout import OWN_POOLING
from sstc_bench.reports.cell import Cell
from sstc_bench.runs.record import EncoderInfo, Record
from sstc_bench.storage.digests import digest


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
