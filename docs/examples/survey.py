"""Write survey.csv: 709 requests to a hotel, of which a random 150 keep their labels."""

import pandas as pd

from sstc_bench import load_dataset

corpus = load_dataset("nlupp_hotels")
labels = corpus.target.named(corpus.target.truth(corpus.train.labels), corpus.classes)
table = pd.DataFrame({"text": corpus.train.texts, "label": [";".join(own) or "none" for own in labels]})
table["label"] = table.label.sample(150, random_state=0)
table.to_csv("survey.csv", index=False)
