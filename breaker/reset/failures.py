"""The ways in which a step can fail. Each message is safe to display and to store."""


class StepFailed(Exception):
    """It was tried, and it did not work."""


class NotTried(StepFailed):
    """Nothing was done at all."""


class Unanswered(StepFailed):
    """It was begun and its end was never seen, so it may have worked."""
