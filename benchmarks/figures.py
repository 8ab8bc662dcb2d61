"""A measured value, and the bound that it must keep."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def holds(self):
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )

    def __str__(self):
        line = f"  {self.name:<66}{self.value:>10.4g} {self.unit:<7}"
        for sign, bound in (("<=", self.at_most), (">=", self.at_least)):
            if bound is not None:
                line += f"must be {sign} {bound:g}: {'ok' if self.holds else 'MISSED'}"
        return line.rstrip()
