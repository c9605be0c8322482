"""Numbers, flags and names as people and spreadsheets write them. Errors here leave the place to the caller."""

import math
import re
import unicodedata
from collections.abc import Iterable

from mdpgym.errors import InputError

_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "1,0", "x", "wahr", "vrai", "verdadero", "vero"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "0,0", "", "falsch", "faux", "falso"), False),
}
_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{FRACTION SLASH}": "/"} | dict.fromkeys("$€£¥"))
# The bulk of a large file gets a short cut: whole numbers, and those whose point cannot separate thousands.
_PRINTED = re.compile(r"-?(?:0|[0-9]{1,20}(?!\.[0-9]{3}(?![0-9])))(?:\.[0-9]+)?(?:e-[0-9]{1,3})?")
_WITH_MARK = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?[0-9])(?:[0-9]*|[1-9][0-9]{{0,2}}([{other} _'\u2019])[0-9]{{3}}(?:\1[0-9]{{3}})*)"
        rf"(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}


class Numbers:
    """Reads one file's numbers: `0.25`, `0,25`, `1/4`, `25%`, `1,200.50`, `(3)`, `$5`.

    `1,250` may be a thousand and a quarter or one and a quarter. The file's other numbers, `texts`, decide.
    If they do not, it is refused, except that `usual_mark` is taken to be a decimal mark.
    """

    def __init__(self, texts: Iterable[str] = (), usual_mark: str | None = ".") -> None:
        samples = {("0.5" if "." in text else "0") if _PRINTED.fullmatch(text) else text for text in set(texts)}
        readings = [_readings(part) for text in samples for part in _bare(text)[0].split("/")]
        marks = {mark for reading in readings if len(reading) == 1 for mark in reading}
        self._decided = marks.pop() if len(marks) == 1 else None
        self._usual = usual_mark
        self._known: dict[str, float] = {}

    def __call__(self, text: str, what: str) -> float:
        if _PRINTED.fullmatch(text):
            return float(text)
        if text not in self._known:
            bare, sign, scale = _bare(text)
            top, slash, bottom = bare.partition("/")
            value, divisor = self._plain(top, what), self._plain(bottom, what) if slash else 1.0
            if divisor == 0 or not math.isfinite(value / divisor):
                problem = f"is {text[:40]!r}, which is not a finite number" if text else "is empty"
                raise InputError(f"{what} {problem}. Write a number such as 0, 0.25 or 1/3.")
            self._known[text] = sign * value / (divisor * scale)
        return self._known[text]

    def _plain(self, text: str, what: str) -> float:
        readings = _readings(text)
        if len(set(readings.values())) < 2:
            return next(iter(readings.values()), math.nan)
        if self._decided:
            return readings[self._decided]
        if self._usual and self._usual in text:
            return readings[self._usual]
        small, large = sorted(readings.values(), key=abs)
        raise InputError(f"{what} {text!r} could be {small:g} or {large:g}. Write {text}0 or {large:g}.")


def _bare(text: str) -> tuple[str, int, int]:
    """The text without currency, accountants' brackets or per cent, with the sign and divisor that those stand for."""
    text = " ".join(text.translate(_SIGNS).split())
    sign = -1 if re.fullmatch(r"\([^-+]*\)", text) else 1
    text = text[1:-1] if sign < 0 else text
    return re.sub(r"^([+-]) ", r"\1", text.removesuffix("%").strip()), sign, 100 if text.endswith("%") else 1


def _readings(text: str) -> dict[str, float]:
    """The value under each decimal mark with which the text is a number."""
    text = text.strip()
    return {
        mark: float(re.sub(rf"[^0-9eE+\-{mark}]", "", text).replace(",", "."))
        for mark, pattern in _WITH_MARK.items()
        if pattern.fullmatch(text)
    }


def is_number(text: str) -> bool:
    return all(map(_readings, _bare(text)[0].split("/")))


def is_flag(text: str) -> bool:
    return text.lower() in _FLAGS


def flag(text: str, what: str) -> bool:
    if (value := _FLAGS.get(text.lower())) is None:
        raise InputError(f"{what} is {text[:40]!r}. Write true or false.")
    return value


def tidy_name(text: str) -> str:
    """One spelling for names that look the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def keyword(text: str) -> str:
    """A heading's letters alone: `Next State`, `next_state` and `next state (t+1)` are all `nextstate`."""
    return re.sub(r"\(.*?\)|\[.*?\]|[^a-z0-9']", "", text[:200].lower())
