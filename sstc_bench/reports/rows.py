"""Which runs make one row of a table, and what the row is called."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sstc_bench.errors import InputError
from sstc_bench.runs.record import Record, Request
from sstc_bench.storage.digests import digest


def variant(record: Request) -> str:
    """Return a key that is the same for runs that differ only in their data and seed."""
    tuning = record.tuning and record.tuning.model_dump(exclude={"file"})
    made_with = record.code, record.resources, record.models, record.forced_precision
    return digest(record.method, record.settings, made_with, tuning)


def row_labels(records: Iterable[Request]) -> dict[tuple[str, str], str]:
    """Label each profile and variant: the method's name, and what tells it from the method's other variants."""
    families: dict[tuple[str, str], dict[str, Request]] = defaultdict(dict)
    for record in records:
        families[record.profile, record.method].setdefault(variant(record), record)
    labels = {}
    for (profile, method), family in families.items():
        facts = {name: _distinctions(record, family) for name, record in family.items()}
        for name, said in facts.items():
            if list(facts.values()).count(said) > 1:
                said = [*said, f"version {name[:6]}"]
            labels[profile, name] = f"{method} ({', '.join(said)})" if said else method
    return labels


def _distinctions(record: Request, family: Mapping[str, Request]) -> list[str]:
    """Return the settings that the user chose for this variant, where they differ from another variant's."""
    own, chosen = record.settings, record.given if record.code else record.settings
    differing = {key for key in own if any(other.settings.get(key) != own[key] for other in family.values())}
    said = [f"{key}={value}" for key, value in own.items() if key in chosen and key in differing]
    if record.forced_precision and any(other.forced_precision != record.forced_precision for other in family.values()):
        said.append(record.forced_precision)
    return said


def by_seed(records: Iterable[Record]) -> list[Record]:
    """Keep one run per seed. Two that differ only in the curves that they kept are the same run."""
    chosen: dict[int, Record] = {}
    for record in sorted(records, key=lambda r: (-len(r.extras), r.id)):
        first = chosen.setdefault(record.seed, record)
        if (first.split.digest, first.paraphrases) != (record.split.digest, record.paraphrases):
            what = "paraphrases" if first.split.digest == record.split.digest else "splits"
            raise InputError(
                f"Two runs of {record.method} on {record.dataset} have seed {record.seed}, but their {what} differ. "
                f"Move {record.id}.json or {first.id}.json to another folder."
            )
    return list(chosen.values())
