"""Where the switch is known to differ from PyTorch, or a check does not apply, and why."""

import re

# Each is the checks, a pattern of entries, and the reason. "refusal" lets a row's kernel refuse a sample.
KNOWN = [
    (
        "values modes scattered channels_last out proof",
        r"(new_)?empty(_like|_strided|_permuted)?|resize_|resize_as_",
        "It sets no element.",
    ),
    ("scattered channels_last", r"as_strided.*", "Its arguments name places in memory."),
]


def is_known(name, check):
    return any(check in checks.split() and re.fullmatch(names, name) for checks, names, _ in KNOWN)
