"""Every table, figure and page. This package reads stored results only, and never imports torch."""
