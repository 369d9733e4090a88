import secrets

from django.core.files.storage import default_storage
from django.http import Http404, HttpResponse

from annotation.models import Turn
from annotation.models.pairs import MEMBERS
from studyapp.reading.images import blinded_image

LEAST_PADDING = 32


def blinded_member(turn: Turn | None, side: str, size: str) -> HttpResponse:
    """A and B of any pair, controls included, are files of one length whose bytes differ.

    Otherwise the larger file would mark the busier image, and two equal files a control. The padding follows
    the image's end, where decoders stop, and is random so that no proxy can compress it away.
    """
    if turn is None or side not in ("A", "B") or size not in ("screen", "full"):
        raise Http404
    names = {member: turn.item.pair.file(member, size) or "" for member in MEMBERS}
    response = blinded_image(names[turn.member_on(side)])
    length = max(map(default_storage.size, names.values())) + LEAST_PADDING
    response.content += secrets.token_bytes(length - len(response.content))
    return response
