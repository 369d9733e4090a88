from typing import Any, Self

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.text import capfirst


class DatasetQuerySet(models.QuerySet["Dataset"]):
    def visible_to(self, user: Any) -> Self:
        return self if user.is_superuser else self.filter(people=user)


class Dataset(models.Model):
    name = models.CharField(max_length=200, unique=True)
    # Lists, because their order matters and PostgreSQL does not keep an object's.
    classes = models.JSONField(default=list, help_text='[{"code": "MEL", "name": "Melanoma"}, ...]')
    modalities = models.JSONField(
        default=list, help_text='[{"code": "dermoscopic", "name": "Dermoscopy"}, ...]'
    )
    metadata_fields = models.JSONField(default=list, help_text='Fit to show readers: [{"code", "name"}, ...]')
    is_generated = models.BooleanField(default=False)
    credit = models.TextField(blank=True)
    notes = models.JSONField(default=list, help_text="What the import left out or noticed, in sentences.")
    # Under MEDIA_ROOT. It holds every image file of this data set, and nothing else.
    folder = models.CharField(max_length=100, blank=True)
    people = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="datasets")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = DatasetQuerySet.as_manager()

    class Meta:
        verbose_name = "data set"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("cases:dataset", args=[self.pk])

    @property
    def class_names(self) -> dict[str, str]:
        return {item["code"]: item["name"] for item in self.classes}

    @property
    def modality_names(self) -> dict[str, str]:
        return {item["code"]: item["name"] for item in self.modalities}

    @property
    def metadata_names(self) -> dict[str, str]:
        return {item["code"]: item["name"] for item in self.metadata_fields}


class Case(models.Model):
    """One lesion."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="cases")
    key = models.CharField("case id", max_length=200)
    truth = models.CharField(max_length=200)
    # The lesion's id where the source names no patient.
    patient = models.CharField(max_length=200)
    metadata = models.JSONField(default=dict)
    # The table's other columns, by heading. They may give the truth away, so no reader ever gets them.
    withheld = models.JSONField(default=dict)
    excluded_reason = models.CharField(max_length=300, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "key"], name="one_case_per_id")]

    def __str__(self) -> str:
        return self.key

    def get_absolute_url(self) -> str:
        return reverse("cases:case", args=[self.pk])

    @property
    def truth_name(self) -> str:
        return self.dataset.class_names[self.truth]


class Image(models.Model):
    FILE_FIELDS = ("original", "full", "screen", "thumbnail")

    case = models.ForeignKey(Case, models.CASCADE, related_name="images")
    modality = models.CharField(max_length=100)
    # Readers and aids use rank 0; further images of the lesion serve for training.
    rank = models.PositiveSmallIntegerField(default=0)
    source_name = models.CharField(max_length=500)
    # Of the full copy, so that a change of file name or EXIF does not hide a duplicate.
    sha256 = models.CharField(max_length=64, db_index=True)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    original = models.FileField(max_length=300)
    full = models.FileField(max_length=300)
    screen = models.FileField(max_length=300)
    thumbnail = models.FileField(max_length=300)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["case", "modality", "rank"], name="one_image_per_rank")
        ]

    def __str__(self) -> str:
        return self.source_name


class Aid(models.Model):
    """A frozen per-case record that an arm can show."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="%(class)ss")
    name = models.CharField(max_length=300)
    # What its model learned from, where known (rule 5). Patient ids are those of this data set.
    trained_on_images = models.JSONField(default=list)
    trained_on_patients = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["dataset", "name"], name="one_%(class)s_per_name")]

    def __str__(self) -> str:
        return self.name


class PredictionSet(Aid):
    classes = models.JSONField(help_text="Class codes, in the order of each case's probabilities.")
    modalities = models.JSONField(default=list, help_text="What the model saw; empty when unknown.")
    # Set for a model that calls this class from its own threshold, rather than the most probable class.
    positive_class = models.CharField(max_length=200, blank=True)
    threshold = models.FloatField(null=True)

    @property
    def class_names(self) -> dict[str, str]:
        """A model may have classes that the data set has not, such as "other"."""
        known = self.dataset.class_names
        return {code: known.get(code, capfirst(code)) for code in self.classes}


class Prediction(models.Model):
    prediction_set = models.ForeignKey(PredictionSet, models.CASCADE, related_name="predictions")
    case = models.ForeignKey(Case, models.CASCADE, related_name="predictions")
    probabilities = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["prediction_set", "case"], name="one_prediction_per_case")
        ]

    def __str__(self) -> str:
        return f"{self.prediction_set}: {self.case}"


class OverlaySet(Aid):
    pass


class Overlay(models.Model):
    """An RGBA PNG without metadata, stretched over the whole of the image that readers see."""

    overlay_set = models.ForeignKey(OverlaySet, models.CASCADE, related_name="overlays")
    image = models.ForeignKey(Image, models.CASCADE, related_name="overlays")
    file = models.FileField(max_length=300)
    # A blank map blocks the launch of a study that would show it.
    is_blank = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["overlay_set", "image"], name="one_overlay_per_image")]

    def __str__(self) -> str:
        return f"{self.overlay_set}: {self.image}"
