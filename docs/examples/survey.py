"""Write survey.csv: 709 requests to a hotel, of which a random 150 keep their labels."""

import sys

import pandas as pd

from sstc_bench import InputError, load_dataset

try:
    corpus = load_dataset("nlupp_hotels")
except InputError as error:  # the download failed
    sys.exit(str(error))
labels = corpus.target.named(corpus.target.truth(corpus.train.labels), corpus.classes)
table = pd.DataFrame({"text": corpus.train.texts, "label": [";".join(own) or "none" for own in labels]})
table["label"] = table.label.sample(150, random_state=0)
table.to_csv("survey.csv", index=False)
