"""Files to practise on, from the requests of hwu64, and a stand-in for the person who labels them.

python practice.py       writes tickets.csv, classes.csv and next-week.csv, which has four more intents
python practice.py FILE  labels the rows of FILE that have a review or an audit number
"""

import sys

import pandas as pd

from sstc_bench import load_dataset

corpus = load_dataset("hwu64")
rows = pd.DataFrame({"text": corpus.train.texts, "truth": [corpus.classes[c] for c in corpus.train.labels]})
rows = rows.drop_duplicates("text").sample(frac=1, random_state=0)

if len(sys.argv) == 1:
    known, new = corpus.classes[::3][:18], corpus.classes[::3][18:]
    tickets = rows[rows.truth.isin(known)]
    tickets[300:][["text"]].to_csv("tickets.csv", index=False)
    pd.concat([tickets[:300], rows[rows.truth.isin(new)][:80]])[["text"]].to_csv("next-week.csv", index=False)
    pd.DataFrame({"label": known}).to_csv("classes.csv", index=False)
else:
    table = pd.read_csv(sys.argv[1], dtype=str)
    asked = table.filter(["review", "audit"]).notna().any(axis=1)
    table.loc[asked, "label"] = table.text[asked].map(rows.set_index("text").truth)
    table.to_csv(sys.argv[1], index=False)
