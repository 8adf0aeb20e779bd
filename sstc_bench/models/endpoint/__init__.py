"""Models behind an OpenAI-compatible endpoint, which are named `api:NAME`."""
