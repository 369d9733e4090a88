"""The parts of a study that a coordinator edits until launch."""

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models

from studyapp.cases.models import Case, OverlaySet, PredictionSet
from studyapp.studies.models.study import Study


class StudyCase(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="cases")
    case = models.ForeignKey(Case, models.PROTECT, related_name="uses")
    truth = models.CharField(max_length=200)
    # The truth at launch. Seats added after a correction are still balanced on it.
    stratum = models.CharField(max_length=200)
    is_practice = models.BooleanField(default=False)
    is_withdrawn = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "case"], name="case_once_per_study")]

    def __str__(self) -> str:
        return self.case.key


class Question(models.Model):
    class Kind(models.TextChoices):
        DIAGNOSIS = "diagnosis", "Diagnosis"
        CONFIDENCE = "confidence", "Confidence"
        LIKELIHOOD = "likelihood", "Likelihood, 0–100"
        MANAGEMENT = "management", "Management choice"
        COMMENT = "comment", "Free text"

    study = models.ForeignKey(Study, models.CASCADE, related_name="questions")
    kind = models.CharField(max_length=12, choices=Kind)
    text = models.CharField(max_length=300)
    options = models.JSONField(default=list, blank=True)  # For confidence (lowest first) and management.

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["study", "kind"], name="one_question_per_kind")]

    def __str__(self) -> str:
        return self.text


class Group(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="groups")
    name = models.CharField(max_length=40)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_group_per_name")]

    def __str__(self) -> str:
        return self.name


class Arm(models.Model):
    class AidStyle(models.TextChoices):
        BARS = "bars", "Probability bars"
        TOP_CLASS = "top", "The most likely diagnosis only"

    study = models.ForeignKey(Study, models.CASCADE, related_name="arms")
    group = models.ForeignKey(Group, models.CASCADE, related_name="arms")
    code = models.CharField(
        "short name",
        max_length=20,
        validators=[
            RegexValidator(r"^[A-Za-z][A-Za-z0-9_]*\Z", "Use letters, digits and _, with a letter first.")
        ],
        help_text="Stands for the arm in tables and exports.",
    )
    name = models.CharField(max_length=200, help_text="Readers see neither name.")
    modalities = models.JSONField(default=list, blank=True)
    metadata_fields = models.JSONField(default=list, blank=True)
    aid_style = models.CharField("show predictions as", max_length=4, choices=AidStyle, default=AidStyle.BARS)
    overlay_set = models.ForeignKey(
        OverlaySet, models.PROTECT, null=True, blank=True, related_name="arms", verbose_name="heat maps"
    )
    time_limit = models.PositiveSmallIntegerField(
        "viewing limit, in seconds",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(3600)],
        help_text="The images then go, and the reader still answers. Leave empty for no limit.",
    )
    baseline = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="+", verbose_name="compared with"
    )

    class Meta:
        ordering = ["group__name", "id"]
        constraints = [
            models.UniqueConstraint(fields=["study", "code"], name="one_arm_per_code"),
            models.CheckConstraint(condition=~models.Q(baseline=models.F("id")), name="not_its_own_baseline"),
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.code})"

    @property
    def modality_names(self) -> list[str]:
        return [self.study.dataset.modality_names[code] for code in self.modalities]

    @property
    def metadata_names(self) -> list[str]:
        return [self.study.dataset.metadata_names.get(code, code) for code in self.metadata_fields]


class ArmAid(models.Model):
    arm = models.ForeignKey(Arm, models.CASCADE, related_name="aids")
    prediction_set = models.ForeignKey(PredictionSet, models.PROTECT, related_name="shown_in")
    caption = models.CharField(max_length=200)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["arm", "prediction_set"], name="aid_once_per_arm")]

    def __str__(self) -> str:
        return self.caption


class Seat(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="seats")
    group = models.ForeignKey(Group, models.CASCADE, related_name="seats")
    # Its place in the group's rotation, from 1.
    number = models.PositiveIntegerField()
    level = models.CharField(max_length=100)
    read_count = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["group__name", "number"]
        constraints = [models.UniqueConstraint(fields=["group", "number"], name="one_seat_per_number")]

    def __str__(self) -> str:
        return f"{self.group.name}-{self.number}"
