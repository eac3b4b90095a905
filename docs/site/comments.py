"""Doxygen's input filter. It prints a header with its plain comments turned into Doxygen's."""

import re
import sys
from pathlib import Path


def prose(comment: str) -> str:
    """A paragraph with indented lines is a table or code, and is shown as it stands."""
    lines = [re.sub(r"^ *\* ?", "", line) for line in comment.strip().split("\n")]
    return "\n\n".join(
        f"@verbatim\n{text}\n@endverbatim" if "   " in text else re.sub(r"[<>@#%&\\]", r"\\\g<0>", text)
        for text in "\n".join(lines).split("\n\n")
    )


def rewrite(found: re.Match[str]) -> str:
    comment, before = found[1], found.string[: found.start()]
    if not before:
        return f"/** @file\n@details {prose(comment)}\n*/"
    if re.match(" (clang-format|NOLINT)", comment) or re.match(r".*\\\n", found.string[found.end() :]):
        return ""
    if heading := re.match(r" ---- (.*?) -+ *(.*)", comment, re.DOTALL):
        closing = "/** @} */\n" if "/* ----" in before else ""
        return f"{closing}/** @name {heading[1]}\n{prose(heading[2])}\n@{{ */"
    follows_code = before.rsplit("\n", 1)[1].strip()
    return f"/**{'<' if follows_code else ''} {prose(comment)}\n*/"


header = Path(sys.argv[1]).read_text()
print(re.sub(r"/\*(.*?)\*/", rewrite, header, flags=re.DOTALL), "/** @} */" if "/* ----" in header else "")
