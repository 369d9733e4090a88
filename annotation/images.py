import mimetypes
import secrets

from django.core.files.storage import default_storage
from django.http import Http404, HttpResponse

from annotation.models import Item, Turn
from annotation.models.pairs import MEMBERS

LEAST_PADDING = 32


def blinded_member(turn: Turn | None, side: str, size: str) -> HttpResponse:
    """A and B of any pair, controls included, are files of one length whose bytes differ.

    Otherwise the larger file would mark the busier image, and two equal files a control. The padding follows
    the image's end, where decoders stop, and is random so that no proxy can compress it away.
    """
    if turn is None or side not in ("A", "B") or size not in ("screen", "full"):
        raise Http404
    files = {member: _file(turn.item, member, size) for member in MEMBERS}
    name, content = files[turn.member_on(side)]
    length = max(len(data) for _, data in files.values()) + LEAST_PADDING
    content += secrets.token_bytes(length - len(content))
    return HttpResponse(content, mimetypes.guess_type(name)[0], headers={"Cache-Control": "no-store"})


def _file(item: Item, member: str, size: str) -> tuple[str, bytes]:
    """A name that gives its format, and its bytes."""
    name = item.pair.file(member, "full" if item.size else size) or ""
    with default_storage.open(name) as file:
        if not item.size:
            return name, file.read()
        from annotation.pairs.pictures import screen_copy_at

        # Made when asked for, so that starting takes no time and no copy outlives a withdrawn case.
        copy = screen_copy_at(file.read(), tuple(item.size))
        return member + copy.suffix, copy.data
