"""Files to practise on, from the requests of hwu64, and a stand-in for the person who labels them.

python practice.py       writes tickets.csv, classes.csv and next-week.csv, which has two more intents,
                         and requests.csv, which is tickets.csv with the labels of 200 random rows
python practice.py FILE  labels the rows of FILE that have a review or an audit number
"""

import sys

import numpy as np
import pandas as pd

from sstc_bench import InputError, load_dataset

KNOWN = ["alarm_query", "alarm_set", "calendar_query", "calendar_set", "email_query", "general_quirky"]
NEW = ["takeaway_order", "transport_taxi"]

try:
    corpus = load_dataset("hwu64")
except InputError as error:  # the download failed
    sys.exit(str(error))
rows = pd.DataFrame({"text": corpus.train.texts, "truth": [corpus.classes[c] for c in corpus.train.labels]})
rows = rows.drop_duplicates("text").sample(frac=1, random_state=0)

if len(sys.argv) == 1:
    tickets = rows[rows.truth.isin(KNOWN)]
    later, tickets = tickets[: len(tickets) // 6], tickets[len(tickets) // 6 :]
    months = np.random.default_rng(0).choice(["May", "June"], len(tickets))  # made up, for --by
    tickets.assign(month=months)[["month", "text"]].to_csv("tickets.csv", index=False)
    tickets.assign(label=tickets.truth.sample(200, random_state=0))[["text", "label"]].to_csv(
        "requests.csv", index=False
    )
    pd.concat([later, rows[rows.truth.isin(NEW)][:50]])[["text"]].to_csv("next-week.csv", index=False)
    pd.DataFrame({"label": KNOWN}).to_csv("classes.csv", index=False)
else:
    table = pd.read_csv(sys.argv[1], dtype=str)
    asked = table.filter(["review", "audit"]).notna().any(axis=1)
    table.loc[asked, "label"] = table.text[asked].map(rows.set_index("text").truth)
    table.to_csv(sys.argv[1], index=False)
