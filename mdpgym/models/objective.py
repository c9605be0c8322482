"""What a model's rewards add up to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import is_finite_number, whole_number

OBJECTIVE = ("discount", "horizon", "average")  # the keywords that give one
CHOICES = "discount=0.99 (or another discount), horizon=H or average=True"


@dataclass(frozen=True)
class Objective:
    """`discount` is 1 for the total and average rewards, and for a horizon that was given none."""

    kind: Literal["discounted", "horizon", "total", "average"]
    discount: float = 1.0
    horizon: int | None = None

    @classmethod
    def of(cls, discount: float | None, horizon: int | None, average: bool) -> "Objective":
        if not isinstance(average, bool | np.bool_):
            raise InputError(f"average is {average!r}. Give True or False.")
        if average:
            if discount is not None or horizon is not None:
                raise InputError("average=True takes no discount or horizon. Keep one objective.")
            return cls("average")
        if discount is None:
            discount = 1.0
        if not is_finite_number(discount) or not 0 <= discount <= 1:
            raise InputError(f"The discount is {discount!r}. Give a number from 0 to 1.")
        if horizon is not None:
            return cls("horizon", float(discount), whole_number("The horizon", horizon))
        return cls("total" if discount == 1 else "discounted", float(discount))

    def keywords(self) -> dict[str, object]:
        """The arguments that give a new model this objective."""
        if self.kind == "average":
            return {"average": True}
        return {"discount": self.discount} | ({"horizon": self.horizon} if self.horizon else {})

    def __str__(self) -> str:
        discounted = f"discounted by {self.discount:.15g} a step"
        if self.kind == "horizon":
            return f"sum of {self.horizon:,} rewards" + (f", {discounted}" if self.discount < 1 else "")
        words = {"total": "total reward", "average": "long-run average reward"}
        return words.get(self.kind, f"sum of rewards, {discounted}")


def names_objective(options: Mapping[str, Any]) -> bool:
    return options.get("discount") is not None or options.get("horizon") is not None or bool(options.get("average"))
