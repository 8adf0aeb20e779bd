"""The round trip: the columns that `label` adds to a table, and what it reads back once a person has worked in it."""
