"""The shell and Python blocks of a Markdown page."""

import re
import shlex
from typing import NamedTuple

from markdown_it import MarkdownIt

MARK = re.compile(r"<!-- not run: \S.* -->")
LANGUAGES = {"sh": "sh", "bash": "sh", "shell": "sh", "python": "python", "py": "python"}


class Block(NamedTuple):
    line: int
    language: str
    text: str
    marked: bool


def blocks_of(markdown):
    tokens = MarkdownIt().parse(markdown)
    return [
        Block(token.map[0] + 1, LANGUAGES[token.info], token.content, _is_mark(before))
        for before, token in zip([None, *tokens], tokens, strict=False)
        if token.type == "fence" and token.info in LANGUAGES
    ]


def _is_mark(token):
    return bool(token and MARK.fullmatch(token.content.strip()))


def commands_of(script):
    """Each command's words, without the variables set before it or its redirections."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars="&|;>")
        lexer.whitespace_split = True
        words, redirected = [], False
        for word in [*lexer, ";"]:
            if word in ("&&", "||", "|", ";", "&"):
                if words:
                    yield words
                words, redirected = [], False
            elif word.startswith(">"):
                redirected = True
            elif not redirected and (words or not re.match(r"[A-Z_]+=", word)):
                words.append(word)
