"""No command replaces a file unless it is told to."""

from pathlib import Path

from mdpgym.errors import InputError


def check_output(path: Path, option: str, force: bool, source: Path, kind: str) -> None:
    """`option` gave `path`. `source`, which is the command's `kind` of input, is never replaced."""
    if not path.exists():
        return
    if source.is_file() and path.samefile(source):
        raise InputError(f"{path} is the {kind} itself. Choose another file for {option}.")
    if not force:
        raise InputError(f"{path} exists. Choose another file for {option}, or pass --force to replace it.")
