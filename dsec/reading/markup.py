"""Ticket bodies in HTML, as the text that their reader saw."""

import re

import polars as pl
from selectolax.lexbor import LexborHTMLParser

MAX_CHARACTERS = 200_000
_BLOCKS = "p|div|li|tr|h[1-6]|ul|ol|table|pre"
_HTML = (
    rf"(?i)</(?:{_BLOCKS}|a|b|i|u|em|strong|span|font|body|blockquote)>|<(?:p|br|hr) ?/?>|<img "
    r"|&(?:amp|lt|gt|quot|apos|nbsp|[lr][sd]quo|#[0-9]+|#x[0-9a-f]+);"
)
_LINE_END = re.compile(rf"</?(?:{_BLOCKS}|br|hr)\b[^<>]*>", re.IGNORECASE)
_NOT_A_TAG = re.compile(
    r"<(?=(?!STRONG|SPAN|FONT|BODY|HTML|HEAD|STYLE|SCRIPT|BLOCK|TBODY)[A-Z_]{4,}\d*>|[\w.+-]{1,64}@|https?:)"
)


def _text_of(html: str) -> str:
    """`<EMAIL>` from an anonymiser, and an address or link in angle brackets, are text."""
    page = LexborHTMLParser(_NOT_A_TAG.sub("&lt;", _LINE_END.sub("\n", html)))
    page.strip_tags(["head", "script", "style", "blockquote"])  # a quotation is the other side's words
    return page.text()


def without_markup(texts: pl.Series) -> pl.Series:
    rows = (texts.str.contains(_HTML) & (texts.str.len_bytes() <= MAX_CHARACTERS)).fill_null(False).arg_true()
    return texts.scatter(rows, [_text_of(html) for html in texts.gather(rows)]) if len(rows) else texts
