"""The three rules of the round trip, over random sequences of what people do to a sheet. Nothing is trained."""

import functools
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sstc_bench import InputError
from sstc_bench.data.files.columns import Columns
from sstc_bench.labeling.drift.novelty import Survey
from sstc_bench.labeling.estimates.accuracy import estimate_accuracy
from sstc_bench.labeling.estimates.coverage import Coverage
from sstc_bench.labeling.estimates.evidence import Evidence
from sstc_bench.labeling.estimates.sampling import draw_audit
from sstc_bench.labeling.rounds.marks import Marks
from sstc_bench.labeling.rounds.sheet import Sheet

CLASSES = ["01", "02", "03"]
GUESSES = ["predicted", "final", "suggested"]


def as_text(table):
    return pd.read_csv(io.StringIO(table.to_csv(index=False)), dtype=object, keep_default_na=False)


@functools.cache
def output(name="a", wrong_every=4):
    """Return an output of 120 rows with an audit of 40. In the audit's order, every fourth guess is wrong."""
    truth = np.array(CLASSES * 40, object)
    table = pd.DataFrame({"id": [f"{name}{n}" for n in range(120)], "label": [*truth[:12], *[None] * 108]})
    sheet = Sheet(table.assign(text="text " + table.id, truth=truth), Columns())
    pile, nothing = sheet.pile([], "add"), np.zeros(120, bool)
    draw_audit(pile, 40, 0)
    is_wrong = (pile.history.rank % wrong_every == 1) & pile.open
    marks = Marks(pile, Survey(np.eye(120), np.eye(120), nothing, nothing, nothing), 0)
    marks.columns["predicted"], marks.columns["confidence"] = np.where(is_wrong, np.roll(truth, 1), truth), 0.8
    marks.columns["accepted"] = pile.open & ~is_wrong & (pile.history.rank % 2 == 0) & (pile.history.audit == 0)
    marks.columns.loc[0, ["suspect", "suggested"]] = True, "02"
    marks.ask(None, 3, sought=np.arange(120.0))
    sheet.add(marks.with_values({}), pile, None)
    return as_text(sheet.table.assign(wrong=is_wrong))


def audited(name="a", wrong_every=4):
    table = output(name, wrong_every)
    return table.assign(label=table.label.mask(table.audit != "", table.truth))


def read(table):
    sheet = Sheet(table, Columns())
    return sheet, sheet.pile([], "add")


class Person:
    """Works in a sheet. The column `meant` keeps the label that each row should end up with, by its first name."""

    def __init__(self, table, seed):
        self.table, self.random = table.assign(meant=table.label), np.random.default_rng(seed)
        self.spelling, self.notes = {name: name for name in CLASSES}, set()

    def some(self, rows, most):
        return self.random.permutation(self.table.index[rows])[:most]

    def sort(self):
        self.table = self.table.sort_values(self.random.choice(self.table.columns), kind="stable", ignore_index=True)

    def filter(self):
        self.table = self.table[~self.table.accepted.str.lower().isin(["true", "wahr"])]

    def delete(self):
        self.table = self.table.drop(self.some(self.table.meant == "", 4))

    def delete_hard_audit_rows(self):
        self.table = self.table.drop(self.some((self.table.wrong == "True") & (self.table.audit != ""), 5))

    def skip_hard_audit_rows(self):
        rows = self.some((self.table.wrong == "True") & (self.table.audit != "") & (self.table.label != ""), 5)
        self.table.loc[rows, ["label", "meant"]] = ""

    def append(self):
        new = [f"new{self.random.integers(10**9)}" for _ in range(15)]
        self._add(pd.DataFrame({"id": new, "text": new, "truth": "01", "wrong": "True"}))

    def fill_down(self):
        new = f"new{self.random.integers(10**9)}"
        self._add(self.table[self.table.meant == ""][:1].assign(id=new, text=new, wrong="True"))

    def join(self):
        if not self.table.id.str.startswith("b").any():
            other = audited("b", 2)
            self._add(
                other.assign(meant=other.label, **{c: other[c].replace(self.spelling) for c in ["label", *GUESSES]})
            )

    def _add(self, rows):
        self.table = pd.concat([self.table, rows], ignore_index=True).fillna("")

    def _respell(self, new):
        columns = ["label", *GUESSES]
        self.table[columns] = self.table[columns].replace({self.spelling[name]: new[name] for name in new})
        self.spelling |= new

    def rename_a_class(self):
        self._respell({self.random.choice(CLASSES): f"class {self.random.integers(10**9)}"})

    def lose_zeros(self):
        self._respell({name: now.lstrip("0") for name, now in self.spelling.items()})

    def retype(self):
        flags = ["unfamiliar", "suspect", "accepted"]
        self.table[flags] = self.table[flags].replace({"True": "WAHR", "False": "FALSCH"})
        self.table[["audit", "review"]] = self.table[["audit", "review"]].replace(r"^(\d+)$", r"\1.0", regex=True)
        self.table["confidence"] = self.table.confidence.replace("0.8", "80%")

    def insert_a_column(self):
        if (name := self.random.choice(["Group", "Audit", "PREDICTED", "owner"])) not in self.table:
            self.table.insert(self.random.integers(self.table.shape[1]), name, "mine " + self.table.id)

    def type_a_label(self):
        for row in self.some(self.table.meant == "", 2):
            column, name = self.random.choice(["label", *GUESSES]), self.random.choice(CLASSES)
            is_new_row = self.table.id[row].startswith("new")
            if column == "label" or not (is_new_row or self.table.at[row, column] == self.spelling[name]):
                self.table.loc[row, [column, "meant"]] = self.spelling[name], name

    def type_a_note(self):
        for row in self.some(self.table.group == "", 1):
            self.table.loc[row, "group"] = f"ask about {self.table.id[row]}"
            self.notes.add(self.table.id[row])

    def save(self, program):
        """Return the table as it is read after another program has saved it."""
        if program == "R":
            return self.table.mask((self.table == "") & self.table.columns.isin([*GUESSES, "audit", "review"]), "NA")
        if program == "pandas":
            typed = pd.read_csv(
                io.StringIO(self.table.to_csv(index=False)), dtype=dict.fromkeys(["meant", "truth"], str)
            )
            return typed.rename(columns={"predicted": "Predicted", "sstc_bench": "stamp"})
        return self.table


ACTIONS = [name for name in vars(Person) if name not in ("some", "save") and not name.startswith("_")]


@settings(phases=[Phase.generate])  # shrinking would take minutes
@given(
    st.lists(st.sampled_from(ACTIONS), min_size=2, max_size=9),
    st.sampled_from(["none", "R", "pandas"]),
    st.integers(0, 999),
)
def test_whatever_is_done_to_a_sheet_the_three_rules_hold(actions, program, seed):
    person = Person(audited(), seed)
    for action in actions:
        getattr(person, action)()
    table = person.table.reset_index(drop=True)
    sheet, pile = read(person.save(program))

    # What was typed is used, and no guess is a label.
    meant = [person.spelling.get(name, "").lstrip("0") for name in table.meant]
    assert [(label or "").lstrip("0") for label in pile.labels] == meant
    for name in {"Group", "Audit", "PREDICTED", "owner"} & set(table):
        assert sheet.table[name].fillna("").tolist() == table[name].tolist()
    for row in np.flatnonzero(table.id.isin(person.notes)):
        assert table.group[row] in sheet.table.iloc[row].tolist()

    # An estimate is of rows that were there at the draw, and holds their true accuracy.
    coverage = Coverage.of(pile)
    assert coverage.uncovered[pile.open & table.id.str.startswith("new")].all()
    assert coverage.strata or coverage.problems
    if coverage.strata:
        evidence = Evidence(pile, coverage, np.full((len(table), 2), 0.5), ["x", "y"])
        evidence.right = (table.wrong == "False").to_numpy() & ~pile.open
        estimate = estimate_accuracy(evidence, 5, 1)
        assert estimate.low <= (table.wrong == "False")[pile.open & ~coverage.uncovered].mean() <= estimate.high


def changed(column, rows, value, table=None):
    table = (output() if table is None else table).copy()
    table.loc[rows, column] = value
    return table


def test_labels_typed_into_suggested_are_all_used():
    table = output()
    sheet, pile = read(table.assign(suggested=table.suggested.mask(table.label == "", table.truth)))
    assert pile.labels.tolist() == sheet.table.label.tolist() == table.truth.tolist()


@pytest.mark.parametrize("columns", [["predicted"], ["predicted", "final"], ["label", "predicted", "final"]])
@pytest.mark.parametrize("new", ["fees", "02"])
def test_replacing_a_class_in_some_columns_makes_no_labels(columns, new):
    table = output()
    assert read(table.assign(**table[columns].replace("01", new)))[1].labeled.sum() == 12


@pytest.mark.parametrize(
    ("column", "rows", "value", "words"),
    [
        ("final", [50], "refunds", "'refunds' in row 51"),
        ("predicted", [0], "03", "another class"),
        ("group", [50], "02", "group has"),
        ("audit", output().audit == "1", "refunds", "audit has"),
        ("predicted", (output().predicted == "01") & (output().label == ""), "02", "rename or labels"),
        ("label", output().label == "", output().predicted, "pasted"),
        ("text", slice(None), output().text[::-1].to_numpy(), "sorting only some columns"),
    ],
    ids=["new class", "against a label", "in group", "over a number", "in bulk", "pasted", "torn rows"],
)
def test_what_cannot_be_read_with_certainty_stops_the_command(column, rows, value, words):
    with pytest.raises(InputError, match=words):
        read(changed(column, rows, value))


def test_a_renamed_label_column_is_not_replaced_with_an_empty_one():
    with pytest.raises(InputError, match="--label-column"):
        read(audited().rename(columns={"label": "Kategorie"}))


def test_a_changed_mark_is_kept_as_a_note():
    sheet, _ = read(changed("accepted", [0], "True"))
    assert sheet.table.accepted_notes.dropna().to_dict() == {0: "True"}


def test_without_its_stamps_a_sheet_keeps_its_labels_and_loses_its_audit():
    table = audited().drop(columns="sstc_bench")
    sheet, pile = read(table)
    assert (pile.labeled.sum(), "predicted" in sheet.table) == (52, False)
    assert (Coverage.of(pile).strata, "sstc_bench" in pile.history.problem) == ([], True)
    with pytest.raises(InputError, match="final has"):
        read(changed("final", table.label == "", "01", table))


def test_find_and_replace_inside_the_stamps_makes_no_labels_and_no_estimate():
    table = audited()
    pile = read(table.assign(**table[["label", *GUESSES, "sstc_bench"]].replace("1", "one", regex=True)))[1]
    assert (pile.labeled.sum(), Coverage.of(pile).strata) == (52, [])


def test_files_that_were_joined_end_to_end_keep_both_audits():
    first, second = audited(), audited("b")
    joined = pd.concat([first, pd.DataFrame([first.columns], columns=first.columns), second], ignore_index=True)
    assert [len(each.sample) for each in Coverage.of(read(joined)[1]).strata] == [40, 40]


def test_overwritten_texts_are_new_rows_unless_the_sample_changed_with_them():
    table = audited()
    is_pasted = (table.label == "") & (table.index > 110)
    pasted = changed("text", is_pasted, "another " + table.text, table)
    assert Coverage.of(read(pasted)[1]).uncovered.tolist() == is_pasted.tolist()
    assert not Coverage.of(read(table.assign(text=table.text.str.replace("text", "mail")))[1]).uncovered.any()


def test_a_newer_stamp_is_refused():
    with pytest.raises(InputError, match="newer"):
        read(output().replace("^sstc2", "sstc3", regex=True))
