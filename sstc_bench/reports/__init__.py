"""Tables, figures and web pages, built from stored runs alone.

A folder of results (`blocks`) and a study (`studies.filling`) both become a list of `entries`. Then `marks` tests the
entries, `layouts` arranges them, `sentences` writes the notes, and `render` formats the result.
"""
