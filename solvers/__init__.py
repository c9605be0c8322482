"""The numerical core of mdpgym: arrays in, arrays out.

Nothing here validates its input, and compiled code reads out of range silently. Call it through `mdpgym`.
"""
