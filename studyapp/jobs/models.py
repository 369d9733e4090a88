from pathlib import Path
from typing import Any, Self

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, user: Any) -> Self:
        return self if user.is_superuser else self.filter(started_by=user)


class Job(models.Model):
    """The truth about a piece of background work. A Celery message carries only its id."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    kind = models.CharField(max_length=40)
    title = models.CharField(max_length=300)
    params = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    progress = models.FloatField(default=0)
    message = models.TextField(blank=True)
    result_url = models.CharField(max_length=2000, blank=True)
    result_link_text = models.CharField(max_length=100, blank=True)
    cancel_requested = models.BooleanField(default=False)
    # Counts claims. A worker writes only while the row still holds its own number.
    attempt = models.PositiveIntegerField(default=0)
    crashes = models.PositiveIntegerField(default=0)
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    created_at = models.DateTimeField("started", auto_now_add=True)
    heartbeat_at = models.DateTimeField(default=timezone.now)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("jobs:job", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.state in {self.State.WAITING, self.State.RUNNING}

    @property
    def can_resume(self) -> bool:
        return self.state in {self.State.FAILED, self.State.CANCELLED} and not self.result_url

    @property
    def scratch(self) -> Path:
        """For checkpoints: kept while the job can be resumed, removed when it is done."""
        return Path(settings.MEDIA_ROOT) / "jobs" / str(self.pk)
