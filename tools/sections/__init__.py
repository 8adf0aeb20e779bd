"""The parts of the manual that are made from the stored results. Each is a function that returns Markdown."""
