"""Load data sets, built in or a user's own, and split them into labelled, unlabelled, dev and test texts."""
