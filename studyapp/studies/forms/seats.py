from collections import Counter
from typing import Any

from django import forms

from studyapp.studies.forms.base import StudyForm
from studyapp.studies.models import Study
from studyapp.studies.services.design import seats_set

SPARE_ROWS = 3
MAX_SEATS_IN_CELL = 1000


class SeatsForm(StudyForm):
    """A grid: a row for each experience level, a column for each group."""

    template_name = "studies/seats_form.html"

    def __init__(self, data: Any = None, *, study: Study) -> None:
        super().__init__(data, study=study)
        self.groups = list(study.groups.all())
        counts = Counter(study.seats.values_list("level", "group"))
        self.names = []
        for row, level in enumerate([*study.levels, *[""] * SPARE_ROWS]):
            self.names.append([f"level_{row}", *(f"seats_{row}_{group.pk}" for group in self.groups)])
            widget = forms.TextInput({"aria-label": f"Level {row + 1}"})
            self.fields[f"level_{row}"] = forms.CharField(
                max_length=100, required=False, initial=level, widget=widget
            )
            for name, group in zip(self.names[-1][1:], self.groups, strict=True):
                self.fields[name] = forms.IntegerField(
                    min_value=0,
                    max_value=MAX_SEATS_IN_CELL,
                    required=False,
                    initial=counts[level, group.pk] or None,
                    widget=forms.NumberInput({"aria-label": f"Level {row + 1}, seats in group {group}"}),
                )

    def rows(self) -> list[list[forms.BoundField]]:
        return [[self[name] for name in row] for row in self.names]

    def clean(self) -> None:
        self.seats: list[tuple[str, str]] = []
        spellings: dict[str, str] = {}
        for level_name, *count_names in self.names:
            level = self.cleaned_data.get(level_name, "")
            level = spellings.setdefault(level.casefold(), level)
            counts = [self.cleaned_data.get(name) or 0 for name in count_names]
            if any(counts) and not level:
                self.add_error(level_name, "Name this level.")
            for group, count in zip(self.groups, counts, strict=True):
                self.seats += [(group.name, level)] * count

    def save(self, user: Any) -> None:
        seats_set(self.study, self.seats)
