"""The one error, and the one warning, that users are meant to see."""


class InputError(ValueError):
    """Input or settings that cannot be used. The message names the cause and is shown as it is."""


class Caveat(UserWarning):
    """What a reader must know before trusting a result: a guess about the data, or scores that are too weak."""
