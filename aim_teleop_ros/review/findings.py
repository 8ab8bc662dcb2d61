"""The results of a review: its findings, notes, measured lags and charts."""

from dataclasses import dataclass, field

from aim_teleop_ros.bags.lag.figures import ArmLag
from aim_teleop_ros.review.rules import Rule, Severity
from aim_teleop_ros.review.series import Chart


@dataclass(frozen=True, slots=True)
class Finding:
    rule: Rule
    severity: Severity
    path: str
    failure: str  # the symptom, with a measured figure where there is one
    line: int | None = None  # in source
    code: str = ""  # the text of that line
    topic: str | None = None  # in a bag
    time: float | None = None  # s from the bag's start to the worst occurrence
    count: int = 1  # separate occasions
    reason: str = ""  # why it is silenced, if it is

    @property
    def place(self) -> str:
        if self.line is not None:
            return f"{self.path}:{self.line}"
        again = f" (the worst of {self.count})" if self.count > 1 else ""
        return f"{self.path} {self.topic} at {self.time:.2f} s{again}"

    @property
    def details(self) -> dict[str, str]:
        """The texts that a report shows for this finding, by their labels."""
        principle = f"{self.rule.area}: {self.rule.principle}"
        texts = {"Code": self.code, "Failure": self.failure, "Principle": principle}
        texts |= {"Fix": self.rule.fix, "Reason": self.reason}
        return {label: text for label, text in texts.items() if text}


@dataclass(frozen=True, slots=True)
class BagLag:
    path: str
    namespace: str
    lag: ArmLag

    @property
    def place(self) -> str:
        stack = "" if self.namespace == "/" else f" {self.namespace}teleop"
        return f"{self.path}{stack}, arm {self.lag.arm}"


@dataclass(slots=True)
class Report:
    findings: list[Finding] = field(default_factory=list)  # including the silenced ones
    notes: list[str] = field(default_factory=list)  # what could not be read or checked, and why
    files: int = 0  # the number of source files reviewed
    bags: list[str] = field(default_factory=list)  # reviewed
    lags: list[BagLag] = field(default_factory=list)
    charts: dict[str, list[Chart]] = field(default_factory=dict)  # by bag

    def standing(self, severity: Severity) -> list[Finding]:
        return [each for each in self.findings if each.severity == severity and not each.reason]

    @property
    def silenced(self) -> list[Finding]:
        return [each for each in self.findings if each.reason]

    @property
    def summary(self) -> str:
        read = [
            f"{count} {noun}{'' if count == 1 else 's'}"
            for count, noun in ((self.files, "source file"), (len(self.bags), "bag"))
            if count
        ]
        counts = [f"{len(self.standing(each))} {each.title()}" for each in Severity]
        if self.silenced:
            counts.append(f"{len(self.silenced)} silenced")
        return f"Reviewed {' and '.join(read) or 'nothing'}: {', '.join(counts)}."
