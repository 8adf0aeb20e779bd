"""The cache, downloads, digests and atomic writes."""
