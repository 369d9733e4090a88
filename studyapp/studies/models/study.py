import secrets
from typing import Any, Self

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from studyapp.cases.models import Dataset


def new_seed() -> int:
    return secrets.randbelow(1_000_000)


class StudyQuerySet(models.QuerySet["Study"]):
    def visible_to(self, user: Any) -> Self:
        return self if user.is_superuser else self.filter(memberships__user=user)

    def coordinated_by(self, user: Any) -> Self:
        if user.is_superuser:
            return self
        return self.filter(memberships__user=user, memberships__role=Membership.Role.COORDINATOR)


class Study(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    class Design(models.TextChoices):
        ROTATING = "rotating", "Rotating: each reader sees each case once, and arms rotate"
        CROSSOVER = "crossover", "Crossover: each case in every arm, with a washout between"
        SEQUENTIAL = "sequential", "Sequential: answer unaided, then again with the aid"
        PARALLEL = "parallel", "Parallel: each group of readers has one arm"

    class Outcome(models.TextChoices):
        ACCURACY = "accuracy", "Accuracy"
        TIME = "time", "Reading time"
        AUC = "auc", "AUC of the 0–100 likelihood"
        SENSITIVITY = "sensitivity", "Sensitivity"
        SPECIFICITY = "specificity", "Specificity"

    name = models.CharField(max_length=200, help_text="For the team and the reports. Readers never see it.")
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="studies", verbose_name="data set")
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    is_pilot = models.BooleanField(default=False)
    has_simulated_readers = models.BooleanField(default=False)

    design = models.CharField(max_length=12, choices=Design, default=Design.ROTATING)
    arms_in_blocks = models.BooleanField(
        default=False,
        help_text="Show one arm’s cases together, in counterbalanced order. Otherwise arms are mixed.",
    )
    washout_days = models.PositiveSmallIntegerField(
        "washout, in days",
        default=28,
        validators=[MaxValueValidator(365)],
        help_text="Crossover only: from a reader’s last answer in one session to the opening of the next.",
    )
    case_subsets = models.PositiveSmallIntegerField(
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text="1: everyone reads every case. More: cases are split evenly by class, and a seat reads one part.",
    )
    repeats = models.PositiveSmallIntegerField(
        "repeated cases",
        default=0,
        validators=[MaxValueValidator(500)],
        help_text="Shown twice to each reader in each session, to measure their consistency. First answers count.",
    )
    seed = models.PositiveIntegerField(default=new_seed, help_text="The same seed gives the same schedule.")
    classes = models.JSONField(default=list, blank=True)  # Codes of the diagnoses that readers choose from.
    levels = models.JSONField(default=list, blank=True)  # Experience levels, in the order of the tables.

    public_title = models.CharField("title that readers see", max_length=200, default="Reader study")
    instructions = models.TextField(blank=True, max_length=20_000)
    consent_text = models.TextField(
        blank=True,
        max_length=50_000,
        help_text="Readers must agree to it first. Leave empty to ask for none.",
    )
    questionnaire = models.TextField(
        "background questions",
        blank=True,
        max_length=10_000,
        help_text="One a line. To offer choices: Do you use dermoscopy? | Daily | Sometimes | Never",
    )
    display_check = models.BooleanField(
        default=False, help_text="Readers first show that their screen separates dark and light greys."
    )

    primary_arm = models.ForeignKey("Arm", models.SET_NULL, null=True, blank=True, related_name="+")
    primary_outcome = models.CharField(max_length=12, choices=Outcome, default=Outcome.ACCURACY)
    positive_classes = models.JSONField(default=list, blank=True)
    margin = models.FloatField(
        "non-inferiority margin",
        null=True,
        blank=True,
        validators=[MinValueValidator(0.001), MaxValueValidator(0.5)],
        help_text="As a proportion: 0.05 is five percentage points. Leave empty to test for a difference.",
    )

    created_at = models.DateTimeField("created", auto_now_add=True)
    launched_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)
    uncovered_at = models.DateTimeField(null=True)

    objects = StudyQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "studies"
        ordering = ["-id"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(state="draft") ^ models.Q(launched_at__isnull=False),
                name="launched_unless_draft",
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("studies:study", args=[self.pk])

    @property
    def is_draft(self) -> bool:
        return self.state == self.State.DRAFT

    @property
    def results_covered(self) -> bool:
        """Looking at results by arm while readers read invites stopping at a lucky moment."""
        return not (self.state == self.State.CLOSED or self.uncovered_at or self.is_pilot)

    @property
    def class_names(self) -> dict[str, str]:
        return {code: name for code, name in self.dataset.class_names.items() if code in self.classes}

    @property
    def background_questions(self) -> list[tuple[str, list[str]]]:
        lines = ([part.strip() for part in line.split("|")] for line in self.questionnaire.splitlines())
        return [(text, [choice for choice in choices if choice]) for text, *choices in lines if text]


class Membership(models.Model):
    """A role in one study. The third role, reader, is a `reading.Enrolment`."""

    class Role(models.TextChoices):
        COORDINATOR = "coordinator"
        STATISTICIAN = "statistician"

    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=12, choices=Role)
    shared_dataset = models.BooleanField(default=False)  # This role is why they can see the data set.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_role_per_study")]

    def __str__(self) -> str:
        return f"{self.user} ({self.role})"
