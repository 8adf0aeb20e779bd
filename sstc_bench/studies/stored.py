"""Find a spec's runs among stored records, without the data and without torch."""

import re
from collections.abc import Sequence

from sstc_bench import registry
from sstc_bench.analysis.compare import by_seed, variant
from sstc_bench.data.cards import all_cards
from sstc_bench.errors import InputError
from sstc_bench.runs.plan import encoder_info
from sstc_bench.runs.record import Record
from sstc_bench.settings import recordable
from sstc_bench.studies.grid import Spec, dataset_name


class Shelf:
    def __init__(self, records: Sequence[Record]) -> None:
        self.records, self.cards = records, all_cards()
        self.outdated: set[str] = set()
        """Methods whose stored runs were made with other defaults or code than this version's."""

    def find(self, spec: Spec, seeds: Sequence[int] | None) -> list[Record]:
        name, encoder = dataset_name(spec.dataset), encoder_info(spec.profile)
        found = [
            r
            for r in self.records
            if (r.dataset, r.method, r.profile, r.encoder) == (name, spec.name, spec.profile.name, encoder)
            if self._on_budget(r, spec) and set(spec.extras) <= set(r.extras) and (seeds is None or r.seed in seeds)
        ]
        if spec.method:
            wanted = recordable(spec.method.settings), registry.code_version(type(spec.method))
            given = recordable(spec.method.given)
            current = [r for r in found if (r.settings, r.code) == wanted]
            found = current or [r for r in found if r.given == given and re.fullmatch(r"\d{1,6}", r.code)]
            self.outdated |= {r.method for r in found if not current}
        if len({(variant(r), r.data.digest, r.labels) for r in found}) > 1:
            raise InputError(
                f"The stored runs of {spec.name} on {name} were made in several ways (other data, code or settings). "
                "Leave out --no-run, which picks those that match, or keep each way in its own --out."
            )
        return by_seed(found)

    def _on_budget(self, record: Record, spec: Spec) -> bool:
        budget, protocol, card = spec.budget, record.protocol, self.cards.get(record.dataset)
        labels = budget.labels or (card.labels if card else record.labels)
        default = budget.unlabeled is None and (not card or not card.unlabeled) and protocol.unlabeled == "all"
        rest = (protocol.dev, protocol.imbalance, protocol.holdout) == (budget.dev, budget.imbalance, budget.holdout)
        return record.labels == labels and (default or protocol.unlabeled_asked == budget.unlabeled) and rest
