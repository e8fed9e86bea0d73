"""Tidy DataFrames -> Plotly figures, for the pages and the report alike."""
