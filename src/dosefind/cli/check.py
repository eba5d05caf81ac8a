"""`dosefind check`."""

from dosefind.cli.options import TERMINAL, DesignFile, Output


def check(design: DesignFile, /, *, output: Output = TERMINAL) -> None:
    """Check a design before any patient: its prior, and decisions that a committee would refuse."""
    from dosefind.planning import check as checks

    output.check(design)
    output.deliver(checks.check(design))
