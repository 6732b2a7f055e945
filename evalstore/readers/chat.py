"""The text of chat messages. Cases are named by what `content` and `conversation` return, so that must not change."""

from evalstore.readers import values
from evalstore.readers.reading import case_id

_MEDIA = ("image", "image_url", "audio", "video", "document")
_OTHER_MEDIA = ("input_image", "input_audio", "input_file", "file", "binary")


def content(value: object) -> str:
    """The text of a message, whose content may be a list of parts."""
    if not isinstance(value, list):
        return values.text(value)
    return "\n".join(map(_part, value))


def without_media(value: object) -> str:
    """Like `content`, for a transcript: it knows the parts of more SDKs."""
    if not isinstance(value, list):
        return values.text(value)
    return "\n".join(map(_any_part, value))


def _any_part(value: object) -> str:
    part = values.obj(value)
    kind = part.get("type") or part.get("kind")
    if kind in _OTHER_MEDIA or any(map(part.get, ("inline_data", "inlineData", "file_data", "fileData"))):
        return _stand_in(kind or "file", part)
    return values.text(part.get("refusal")) if kind == "refusal" else _part(value)


def _stand_in(kind: object, part: object) -> str:
    """An image or a sound is megabytes of base64, so a hash stands for it."""
    return f"[{kind} {case_id(values.text(part))}]"


def is_part(value: object) -> bool:
    """Whether a value is a part of a message's content, and not some other object."""
    part = values.obj(value)
    return part.keys() == {"text"} or part.get("type") in ("text", "input_text", "output_text", *_MEDIA, *_OTHER_MEDIA)


def _part(part: object) -> str:
    kind = values.obj(part).get("type")
    if kind in _MEDIA:
        return _stand_in(kind, part)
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
