"""The base of methods that have a teacher: a language model, or a table of its answers."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from sstc_bench.data.audit import same_spelling
from sstc_bench.data.files.columns import LITERAL_COLUMNS
from sstc_bench.data.files.folders import read_source
from sstc_bench.data.files.read import SUFFIXES
from sstc_bench.errors import InputError
from sstc_bench.features import ABOUT, Prompt, check_judge, judge_kind, make_prompts, name_scores
from sstc_bench.features.names import chat_resources
from sstc_bench.features.views import sample_texts
from sstc_bench.method import NO_ANSWER, Method, Task
from sstc_bench.models import pretrained, usage
from sstc_bench.models.endpoint.address import is_remote
from sstc_bench.settings import Size
from sstc_bench.storage.digests import file_digest

TRAINED_ON_BENCHMARKS = re.compile(r"^api:|flan|instruct|chat|zero-?shot|\bt0|bloomz|sst-?2|imdb|ag_?news", re.I)
WARNING = "may have been trained on these very corpora"
ASKED_TEXTS = 1000


def _has_one_gap(statement: str) -> str:
    if (statement.count("{}"), statement.count("{"), statement.count("}")) != (1, 1, 1):
        raise ValueError(f"It needs {{}} once, where the class goes, as in {ABOUT!r}")
    return statement


Statement = Annotated[str, AfterValidator(_has_one_gap)]


def with_warning(model: str) -> str:
    """Return a model's name for a table, with a warning if the name suggests that it was trained on benchmarks."""
    return f"{model}, which {WARNING}" if TRAINED_ON_BENCHMARKS.search(model) else model


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


class Taught(Method):
    """A method that gets pseudo-labels from a teacher: a language model, or a table of its answers.

    A subclass calls `teach` in `fit`. It predicts without the teacher.

    Examples:
        >>> from sstc_bench import check_method
        >>> from sstc_bench.training import Taught
        >>> from sklearn.feature_extraction.text import TfidfVectorizer
        >>> from sklearn.naive_bayes import MultinomialNB
        >>> from sklearn.pipeline import make_pipeline
        >>> class Student(Taught):
        ...     name = "student"
        ...
        ...     def fit(self, task):
        ...         rows, labels = self.teach(task)  # both are empty until the setting `teacher` names one
        ...         texts = task.labeled.texts + [task.unlabeled.texts[row] for row in rows]
        ...         self.model = make_pipeline(TfidfVectorizer(), MultinomialNB())
        ...         self.model.fit(texts, [*task.labeled.labels, *labels])
        ...
        ...     def predict_proba(self, texts):
        ...         return self.model.predict_proba(texts)
        >>> check_method(Student)
    """

    teacher: str = ""
    """Any model that `zeroshot` can use, or a table whose columns text and label hold a model's answers."""
    teacher_texts: Size | None = None
    """The most training texts to ask about. The default is 1,000, or all that a table has."""
    statement: Statement = ABOUT
    """The sentence that the teacher judges for each class. The class's description takes the place of {}."""

    def teacher_name(self) -> str:
        """Return the teacher, or "" for none."""
        return self.teacher

    def _table(self) -> Path | None:
        path = Path(self.teacher).expanduser()
        if is_remote(self.teacher) or path.is_dir() or not (path.is_file() or path.suffix.lower() in SUFFIXES):
            return None
        if not path.is_file():
            raise InputError(f"There is no file {self.teacher} of the teacher's answers. Check the path.")
        return path

    def _sample(self, texts: Sequence[str]) -> list[str]:
        """Return the texts to ask about. The sample does not depend on the seed, so cached answers are reused."""
        return sample_texts([text for text in texts if text.strip()], self.teacher_texts or ASKED_TEXTS)

    def teach(self, task: Task) -> tuple[np.ndarray, np.ndarray]:
        """Ask the teacher about some unlabelled texts.

        Args:
            task: The task whose texts and class descriptions the teacher is shown.

        Returns:
            The positions in `task.unlabeled.texts` that got a usable answer, and the class of each.
        """
        if not (model := self.teacher_name()) or not len(task.unlabeled):
            return np.zeros(0, int), np.zeros(0, int)
        if table := self._table():
            answers = self._read_answers(table, task)
        else:
            texts = self._sample([*task.labeled.texts, *task.unlabeled.texts])
            scores = name_scores(texts, task.descriptions, self.statement, model, self.profile)
            if judge_kind(model, self.profile) != "chat" and len(texts) >= len(task.classes):
                scores = scores - scores.mean(0)  # a small model favours some names whatever the text
            answers = dict(zip(texts, np.where(np.isnan(scores[:, 0]), NO_ANSWER, scores.argmax(1)), strict=True))
        # pop: a repeated text is labelled once
        labels = np.array([answers.pop(text, NO_ANSWER) for text in task.unlabeled.texts])
        task.report_pseudo_labels(rows := np.flatnonzero(labels != NO_ANSWER), labels[rows], source="teacher")
        return rows, labels[rows]

    def _read_answers(self, path: Path, task: Task) -> dict[str, int]:
        rows = LITERAL_COLUMNS.rows(read_source(path), str(path))
        spelling = same_spelling(filter(None, rows.labels), task.classes)
        numbers = {said: task.classes.index(name) for said, name in spelling.items()}
        given = {_plain(text): said or "" for text, said in zip(rows.texts, rows.labels, strict=True)}
        texts = sample_texts(
            [text for text in task.unlabeled.texts if _plain(text) in given], self.teacher_texts or len(given)
        )
        answers = {text: numbers.get(given[_plain(text)], NO_ANSWER) for text in texts}
        if not texts or not numbers:
            lacks = f"class ({task.classes[0]!r}, ...)" if texts else "unlabelled text"
            raise InputError(f"{path} holds no {lacks} of this data. It needs the columns text and label.")
        unusable = Counter(given[_plain(text)] for text, answer in answers.items() if answer == NO_ANSWER)
        example = next((said for said, _ in unusable.most_common() if said), "")
        usage.note_answers(path.name, {text: (0, answer != NO_ANSWER) for text, answer in answers.items()}, example)
        return answers

    def prompts(self, task: Task, texts: Sequence[str]) -> dict[str, list[Prompt]]:
        if not is_remote(self.teacher) or self.teacher in self.profile.encoders or not len(task.unlabeled):
            return {}
        asked = self._sample([*task.labeled.texts, *task.unlabeled.texts])
        return {self.teacher: make_prompts(asked, task.descriptions, self.statement, self.profile)}

    def prepare(self) -> None:
        super().prepare()
        if (model := self.teacher_name()) and not self._table():
            check_judge(model, self.profile)

    def describe(self) -> dict[str, str]:
        said = f"answers in {table.name}" if (table := self._table()) else with_warning(self.teacher_name())
        return super().describe() | ({"teacher": said} if said else {})

    def resources(self) -> dict[str, str]:
        if not self.teacher:
            return super().resources()
        found = file_digest(table) if (table := self._table()) else pretrained.expected_revision(self.teacher)
        return super().resources() | {"teacher": found} | chat_resources(self.teacher, self.profile)

    def idle_settings(self) -> dict[str, str]:
        idle = {} if self.teacher_name() else dict.fromkeys(("teacher_texts", "statement"), "there is no teacher")
        return super().idle_settings() | idle
