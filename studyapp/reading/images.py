import mimetypes

from django.core.files.storage import default_storage
from django.http import Http404, HttpResponse


def blinded_image(name: str | None) -> HttpResponse:
    """A stored image with no name, date or tag by which to recognise it, and no place in a cache."""
    if not name:
        raise Http404
    with default_storage.open(name) as file:
        content_type = mimetypes.guess_type(name)[0]
        return HttpResponse(file.read(), content_type=content_type, headers={"Cache-Control": "no-store"})
