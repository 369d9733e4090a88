"""Everything that an audit's report is made from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from analysis.stats.audit.attributes import Attribute, ranked_attributes
from analysis.stats.audit.counting import findings_of
from analysis.stats.tables import Table


@dataclass
class Classifier:
    """One classifier on one data set: the labels that count, and their findings."""

    dataset: str
    name: str
    title: str
    labels: pd.DataFrame
    findings: pd.DataFrame

    @cached_property
    def attributes(self) -> list[Attribute]:
        return ranked_attributes(self.labels, self.findings)

    @property
    def columns(self) -> dict[str, Any]:
        """The first cells of its row in a table."""
        return {"Data set": self.dataset, "Classifier": self.name}


@dataclass(kw_only=True)
class AuditMaterial:
    """`every` holds all the labels, with their reasons for exclusion. By pair, `shares` has a column for each
    part of the edit, and `pictures` the files of the two members. `sides` names those two, benign first.
    """

    title: str
    every: pd.DataFrame
    marks: pd.DataFrame
    shares: pd.DataFrame = field(default_factory=pd.DataFrame)
    pictures: dict[str, list[str]] = field(default_factory=dict)
    credits: dict[str, str] = field(default_factory=dict)  # By data set.
    quality: str = "malignant"
    sides: tuple[str, str] = ("benign", "malignant")
    declarations: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    flow: list[Table] = field(default_factory=list)
    is_rated = False

    @property
    def sections(self) -> list[str]:
        applies = {
            "relied_on": True,
            "examples": bool(self.pictures),
            "annotators": True,
            "parts": not self.shares.empty,
            "audit_methods": True,
        }
        return [key for key in applies if applies[key]]

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self.every[self.every["excluded"] == ""]

    @cached_property
    def findings(self) -> pd.DataFrame:
        return findings_of(self.labels, self.marks)

    @cached_property
    def classifiers(self) -> list[Classifier]:
        several = self.labels["dataset"].nunique() > 1
        findings = self.findings
        return [
            Classifier(
                dataset,
                name,
                f"{name} on {dataset}" if several else name,
                labels,
                findings[(findings["dataset"] == dataset) & (findings["classifier"] == name)],
            )
            for (dataset, name), labels in self.labels.groupby(["dataset", "classifier"])
        ]

    @property
    def by_dataset(self) -> dict[str, list[Classifier]]:
        datasets = dict.fromkeys(each.dataset for each in self.classifiers)
        return {name: [each for each in self.classifiers if each.dataset == name] for name in datasets}

    def side_name(self, side: str) -> str:
        return {"benign": self.sides[0], "malignant": self.sides[1]}.get(side, side)
