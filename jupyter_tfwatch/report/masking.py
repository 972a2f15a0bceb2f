"""Take home folders and token-like strings out of a report that may be shared."""

import re

from jupyter_tfwatch.report.document import Document, with_text

MASK = "[masked]"

_SECRET_NAME = (
    r"(?:token|secret(?:[_-]?key)?|passw(?:or)?d|(?:api|access)[_-]?key|credentials?"
    r"|[?&-]sig(?:nature)?)"
)
_SECRETS = (
    # Well-known prefixes, and JSON web tokens.
    r"()\b(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abprs]-|pypi-|ya29\.|AIza)[\w.-]{16,}",
    r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"(://[^/\s:@]{1,100}:)[^/\s@]{1,200}(?=@)",
    r"(?i)(\b(?:Bearer|Basic) )(?=\S*\d)[\w.~+/=-]{12,}",
    rf"""(?i)({_SECRET_NAME}["'\]]{{0,2}}\s{{0,3}}[=:]\s{{0,3}}["'])[^"'\n]{{4,200}}(?=["'])""",
    rf"(?i)({_SECRET_NAME}(?:=|: )|--{_SECRET_NAME} )"
    r"(?![\w.]*[(\[])(?![a-z_.]+\b[,)])[\w.%+/-]{8,}",
    # Long runs of random-looking characters that are not part of a path or a C++ symbol.
    r"()(?<![\w/.-])[0-9a-f]{32,}(?![\w/-])",
    r"()(?<![\w/.+-])(?=[\w+-]{0,40}\d)(?=[\w+-]{0,40}[a-z])(?=[\w+-]{0,40}[A-Z])[A-Za-z0-9+]{32,}",
)
_OTHER_HOMES = (
    r"(?:(?<![\w/.~])|(?<=file://))(?:/home|(?:/mnt/\w)?/Users|[A-Za-z]:\\{1,2}Users)"
    r"[/\\]{1,2}[^/\\\s'\"]+"
)


def mask_text(text: str, home: str) -> str:
    if len(home) > 1:
        text = re.sub(
            rf"(?:(?<![\w/.])|(?<=file://)){re.escape(home.rstrip('/'))}(?![\w.-])", "~", text
        )
    text = re.sub(_OTHER_HOMES, "~", text)
    if len(text) >= 12:
        for pattern in _SECRETS:
            text = re.sub(pattern, rf"\1{MASK}", text)
    return text


def masked(document: Document, home: str) -> Document:
    done: dict[str, str] = {}

    def once(text: str) -> str:
        if text not in done:
            done[text] = mask_text(text, home)
        return done[text]

    return with_text(document, once)
