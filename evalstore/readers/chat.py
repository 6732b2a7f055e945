"""Chat messages as a case's input."""

from evalstore.readers import values
from evalstore.readers.reading import case_id

_MEDIA = ("image", "image_url", "audio", "video", "document")


def content(value: object) -> str:
    """The text of a message, whose content may be a list of parts."""
    if not isinstance(value, list):
        return values.text(value)
    return "\n".join(map(_part, value))


def is_part(value: object) -> bool:
    """Whether a value is a part of a message's content, and not some other object."""
    part = values.obj(value)
    return part.keys() == {"text"} or part.get("type") in ("text", "input_text", "output_text", *_MEDIA)


def _part(part: object) -> str:
    """An image or a sound is megabytes of base64, so a hash stands for it."""
    kind = values.obj(part).get("type")
    if kind in _MEDIA:
        return f"[{kind} {case_id(values.text(part))}]"
    return values.text(values.obj(part).get("text", part))


def conversation(value: object, without: tuple[str, ...] = ("system", "developer")) -> str:
    """Leave out message ids, which are random, and system text, which is the prompt under test."""
    messages = values.objects(value)
    if not messages:
        return values.text(value)
    kept = [message for message in messages if message.get("role") not in without]
    if not kept:
        kept = messages
    if len(kept) == 1:
        return content(kept[0].get("content"))
    return "\n".join(f"{values.text(one.get('role'))}: {content(one.get('content'))}" for one in kept)
