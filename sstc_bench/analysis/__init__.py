"""Statistics, tables, figures and the report. It reads stored results only, and never imports torch."""
