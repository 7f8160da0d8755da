"""Records from JSON: lists of messages, chats with a `messages` list, and Amazon Connect contacts."""

import json
import re
from collections.abc import Iterator
from typing import Any

from dsec.reading.columns import Columns
from dsec.reading.grids import Record
from dsec.reading.source import Source, Unreadable

Message = dict[str, Any]
# Numbers stay as they were written, so that neither an id nor the message "1e3" changes.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_SPACE = re.compile(r"\s*")
_MOST_LAYOUTS = 1000
_INHERITED = "\0"  # no field has this name


def _objects(value: object) -> list[Message]:
    if not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
        raise Unreadable("it holds a value that is neither a message nor a chat. Write each message as a JSON object")
    return value


def _spoken(content: object) -> object:
    """A chat message's content may be a list of parts, of which some are text."""
    if not isinstance(content, list):
        return content
    parts = (part.get("text") if isinstance(part, dict) else part for part in content)
    return "\n".join(part for part in parts if isinstance(part, str))


def _connect(contact: Message) -> Iterator[Message]:
    metadata = contact.get("CustomerMetadata")
    contact_id = (metadata.get("ContactId") if isinstance(metadata, dict) else None) or contact.get("ContactId")
    for item in _objects(contact["Transcript"]):
        is_text = item.get("Type", "MESSAGE") == "MESSAGE" and str(item.get("ContentType", "text/")).startswith("text/")
        yield {
            "conversation_id": contact_id or item.get("ContactId"),
            "timestamp": item.get("AbsoluteTime"),
            "speaker": item.get("ParticipantRole") if is_text else "system",
            "text": item.get("Content"),
        }


def _chat(chat: Message, columns: Columns) -> Iterator[Message]:
    """What the chat says of itself holds for each message that does not say otherwise."""
    about = {name: value for name, value in chat.items() if not isinstance(value, list | dict)}
    chosen = columns.find(list(about))
    shared = {ours: about[chosen[ours]] for ours in ("conversation_id", "customer_id", "domain") if ours in chosen}
    if "id" in about:
        shared.setdefault("conversation_id", about["id"])
    for message in _objects(chat["messages"]):
        spoken = {"content": _spoken(message["content"])} if "content" in message else {}
        yield message | spoken | {_INHERITED: shared}


def _messages(value: object, place: str, columns: Columns) -> Iterator[tuple[Message, str | None]]:
    """Each message, and, if it came inside a chat, where that chat is in the file."""
    for number, item in enumerate(_objects(value if isinstance(value, list) else [value])):
        if "Transcript" in item or "messages" in item:
            messages = _connect(item) if "Transcript" in item else _chat(item, columns)
            yield from ((message, f"{place}.{number}") for message in messages)
            continue
        # An API's answer wraps its list: Zendesk's in `comments`, Salesforce's in `records`, Chatwoot's in `payload`.
        wrappers = [
            name for name in ("comments", "records", "payload", "data", "users") if isinstance(item.get(name), list)
        ]
        if wrappers and not {"text", "content", "body", "message"} & item.keys():
            one_ticket = f"{place}.{number}" if wrappers[0] == "comments" else None
            inner = _messages(item[wrappers[0]], f"{place}.{number}", columns)
            yield from ((message, chat or one_ticket) for message, chat in inner)
        else:
            yield item, None


def _flat(message: Message) -> Message:
    """A `sender` or `author` that is an object gives its type, unless the message has one already."""
    for name in ("sender", "author"):
        if isinstance(who := message.get(name), dict):
            kind = {"sender_type": who.get("role") or who.get("type")}
            message = kind | {field: value for field, value in message.items() if field != name}
    return message


def _records(values: Iterator[tuple[int, object]], columns: Columns) -> Iterator[Record]:
    layouts: dict[tuple[str, ...], dict[str, str]] = {}
    complaint, complete = None, False
    for number, value in values:
        for nested, chat in _messages(value, str(number), columns):
            inherited, message = nested.pop(_INHERITED, {}), _flat(nested)
            names = tuple(message)
            if names not in layouts:
                layouts = layouts if len(layouts) < _MOST_LAYOUTS else {}
                layouts[names] = columns.find(names)
                # Writers leave out null fields, so a column is missing only if no record has it.
                absent = columns.absent(layouts[names] | inherited)
                complaint, complete = (
                    columns.complaint(absent[0], names) if absent else complaint,
                    complete or not absent,
                )
            own = {ours: message[theirs] for ours, theirs in layouts[names].items()}
            record = dict.fromkeys(columns.required) | inherited | own | ({} if chat is None else {"chat": chat})
            yield {ours: _scalar(value, ours) for ours, value in record.items()}
    if complaint and not complete:
        raise complaint


def _scalar(value: object, name: str) -> str | None:
    if isinstance(value, list | dict):
        raise Unreadable(f"its `{name}` holds a list or an object where text belongs. Write one message a record")
    # JSON can spell half of an emoji, which no Unicode text can hold.
    return None if value is None else str(value).encode(errors="replace").decode()


def _invalid(line: int) -> Unreadable:
    return Unreadable(
        f"line {line} is not valid JSON, or is nested too deeply. If the file is whole, correct that line"
    )


def json_records(source: Source, columns: Columns) -> Iterator[Record]:
    """One document, or several in a row."""

    def values() -> Iterator[tuple[int, object]]:
        text, end = source.whole_text(), 0
        while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            try:
                value, end = _DECODER.raw_decode(text, start)
            except (json.JSONDecodeError, RecursionError) as error:
                raise _invalid(getattr(error, "lineno", None) or text.count("\n", 0, start) + 1) from None
            yield start, value

    return _records(values(), columns)


def jsonl_records(source: Source, columns: Columns) -> Iterator[Record]:
    def values() -> Iterator[tuple[int, object]]:
        for number, line in enumerate(source.lines(), 1):
            try:
                if line.strip():
                    yield number, _DECODER.decode(line)
            except (json.JSONDecodeError, RecursionError):
                raise _invalid(number) from None

    return _records(values(), columns)
