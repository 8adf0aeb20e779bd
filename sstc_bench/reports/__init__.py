"""Tables, figures and pages, from stored runs alone.

A folder of results (`blocks`) and a study (`studies.filling`) both become a list of `entries`. From there every
table takes one way: `marks` tests the entries, `layouts` arranges them, `sentences` writes the notes, and `render`
gives the result a format.
"""
