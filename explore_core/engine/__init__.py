"""The compiled core: candidates, distances, strategies, the simulated user, and the loops over sessions and requests.

A *rank* is an index into one user's candidates, best first. A *position* is an index into one displayed list.
"""
