"""Deleting a case's images, as when a patient withdraws consent."""

from django.core.files.storage import default_storage
from django.db import transaction
from django.dispatch import Signal

from studyapp.cases.models import Case, Image, Overlay

# For the apps above this one that keep pictures made from a case. Sent inside the transaction.
images_deleted = Signal()


@transaction.atomic
def case_images_delete(case: Case) -> None:
    """The case's row stays, excluded, so that answers and counts still add up. No two cases share a file."""
    images = Image.objects.filter(case=case)
    files = {name for names in images.values_list(*Image.FILE_FIELDS) for name in names}
    files |= set(Overlay.objects.filter(image__case=case).values_list("file", flat=True))
    images_deleted.send(sender=Case, case=case)
    images.delete()
    case.excluded_reason = "Withdrawn, and its images deleted"
    case.save(update_fields=["excluded_reason"])
    files_delete_on_commit(files)


def files_delete_on_commit(names: set[str]) -> None:
    def delete() -> None:
        for name in filter(None, names):
            default_storage.delete(name)

    transaction.on_commit(delete)
