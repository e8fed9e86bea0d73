"""Reads files, named data sets and DataFrames into a validated Dataset.

A source passes through `files` (bytes), `grids` (cells), `tables` (named columns), `selection` (roles and rows),
`records` (typed values) and `assemble`. Each step raises InputError for invalid input, and adds to the notes.
"""
