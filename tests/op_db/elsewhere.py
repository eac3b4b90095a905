"""Prints a digest for each saved sample. The test runs it as if on another machine."""

import json
import sys
from contextlib import nullcontext

import torch
from axfold.torch import reproducible
from entries import ENTRIES
from running import digest, run

if __name__ == "__main__":
    torch.set_num_threads(3)
    digests = []
    for name, sample, backward, is_switched in torch.load(sys.argv[1], weights_only=False):
        context = reproducible if is_switched else nullcontext
        digests.append(digest(run(ENTRIES[name].function, sample, context, backward=backward)))
    print(json.dumps(digests))
