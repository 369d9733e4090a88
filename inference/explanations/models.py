from typing import Any, Self

from django.db import models
from django.urls import reverse

from inference.engine.saliency.methods import METHODS
from inference.models import Model
from studyapp.cases.models import Dataset, Image, Overlay, OverlaySet


class ExplanationQuerySet(models.QuerySet["Explanation"]):
    def visible_to(self, user: Any) -> Self:
        return self.filter(dataset__in=Dataset.objects.visible_to(user))


class Explanation(models.Model):
    """One model's heat maps of some of a data set's cases. Like any aid, they outlive the model."""

    model = models.ForeignKey(Model, models.SET_NULL, null=True, blank=True, related_name="explanations")
    model_name = models.CharField(max_length=150)
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="explanations")
    overlay_sets = models.ManyToManyField(OverlaySet, related_name="explanations")
    left_out = models.JSONField(default=list, help_text="A sentence for each method that could not be used.")
    hardware = models.CharField(max_length=100)
    token = models.UUIDField(unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ExplanationQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f'Heat maps of "{self.model_name}" on {self.dataset}'

    def get_absolute_url(self) -> str:
        return reverse("explanations:explanation", args=[self.pk])

    @property
    def maps(self) -> models.QuerySet["HeatMap"]:
        return HeatMap.objects.filter(explained__explanation=self)


class ExplainedImage(models.Model):
    explanation = models.ForeignKey(Explanation, models.CASCADE, related_name="images")
    image = models.ForeignKey(Image, models.CASCADE, related_name="+")
    # What the model calls this image. The truth plays no part in any map.
    called = models.CharField(max_length=200)
    probability = models.FloatField()
    box = models.JSONField(help_text="What the model saw: left, top, right and bottom, as fractions.")
    lesion_share = models.FloatField()
    random_curves = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["explanation", "image"], name="image_explained_once")]

    def __str__(self) -> str:
        return str(self.image)

    @property
    def called_name(self) -> str:
        return self.explanation.dataset.class_names.get(self.called, self.called)


class HeatMap(models.Model):
    explained = models.ForeignKey(ExplainedImage, models.CASCADE, related_name="maps")
    method = models.CharField(max_length=30, choices={code: each.label for code, each in METHODS.items()})
    overlay = models.OneToOneField(Overlay, models.CASCADE, related_name="+")
    seconds = models.FloatField()
    share_inside = models.FloatField(null=True, blank=True)
    # Deletion and insertion, for the images on which the methods are compared.
    curves = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["explained", "method"], name="one_map_per_method")]

    def __str__(self) -> str:
        return f"{self.get_method_display()}: {self.explained}"

    @property
    def summary(self) -> str:
        return METHODS[self.method].summary
