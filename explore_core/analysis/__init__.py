"""Sessions -> tidy DataFrames."""
