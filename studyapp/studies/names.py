from studyapp.common.errors import Refusal
from studyapp.studies.models import Study


def study_named(name: str) -> Study:
    """For commands: by name in any letter case, or by number."""
    studies = list(Study.objects.order_by("pk"))
    found = [study for study in studies if name.casefold() in (study.name.casefold(), str(study.pk))]
    if len(found) != 1:
        summary = (
            f"Several studies are named “{name}”. Give the number."
            if found
            else f"There is no study “{name}”."
        )
        raise Refusal(summary, [f"{study.pk}: {study}" for study in found or studies])
    return found[0]
