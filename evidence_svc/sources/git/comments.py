"""Tells code from comments, in any language that Pygments knows."""

from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, String

from rootward.facts.code import is_documentation

# Lexers call these comments, but a compiler or the shell obeys them.
_DIRECTIVES = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)


def code_lines(path: str, content: str) -> list[str]:
    """Return each line without its comments. In a file of an unknown kind, everything is code."""
    if is_documentation(path):
        content = "\n" * content.count("\n")
    elif lexer := find_lexer_class_for_filename(path):
        content = "".join(
            "\n" * text.count("\n") if (kind in Comment and kind not in _DIRECTIVES) or kind in String.Doc else text
            for _, kind, text in lexer().get_tokens_unprocessed(content + "\n")
        )
    return [line.rstrip() for line in content.split("\n")]
