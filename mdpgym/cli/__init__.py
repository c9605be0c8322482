"""The `mdpgym` command."""
