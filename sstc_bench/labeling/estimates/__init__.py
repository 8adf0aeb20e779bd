"""What a random sample of labelled rows says about the other rows, and about which of them."""
