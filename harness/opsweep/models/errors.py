"""What can keep a model, or a node of it, from being swept."""


class ModelError(Exception):
    """One line on a model that cannot be swept at all."""


class NotCovered(Exception):
    """Why one node has no case."""
