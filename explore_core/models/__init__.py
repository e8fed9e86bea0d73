"""A Dataset -> training and held-out data -> each user's pool."""
