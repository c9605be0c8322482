"""What a solver raises when it has no answer that it can stand behind."""


class ConvergenceError(RuntimeError):
    """The tolerance was not met. The message says what to try."""


class NoLimitError(ArithmeticError):
    """Partial sums oscillate. The argument holds the states from which they do."""
