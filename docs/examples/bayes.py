from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import ComplementNB

from sstc_bench import Method, Task


class Bayes(Method):
    """Naive Bayes on TF-IDF, with a vocabulary from all the training texts."""

    name = "bayes"
    alpha: float = 0.3  # a setting: --set bayes.alpha=1

    def fit(self, task: Task) -> None:
        self.words = TfidfVectorizer().fit(task.labeled.texts + task.unlabeled.texts)
        self.model = ComplementNB(alpha=self.alpha).fit(self.words.transform(task.labeled.texts), task.labeled.labels)

    def predict_proba(self, texts):
        return self.model.predict_proba(self.words.transform(texts))
