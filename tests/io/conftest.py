import re
import shlex

import numpy as np
import pytest

import cxkit as cx
from cxkit.cli import _parser
from cxkit.cli._reading import reading_options


@pytest.fixture
def read(tmp_path):
    """Writes text, bytes or a DataFrame to a file, and reads that with the options or the `flags`."""

    def write_and_read(content, name="data.txt", flags="", **options):
        content = content.to_csv(index=False) if hasattr(content, "to_csv") else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return cx.read(
            tmp_path / name, **reading_options(_parser().parse_args(["inspect", name, *shlex.split(flags)])) | options
        )

    return write_and_read


@pytest.fixture
def offers(read):
    """The reading that each set of flags in a refusal gives."""

    def follow(content, cause, name="data.txt"):
        with pytest.raises(ValueError, match=cause) as refusal:
            read(content, name)
        return [read(content, name, flags) for flags in re.findall(r"(?:Give|, or) (--.*?) \(", str(refusal.value))]

    return follow


@pytest.fixture(autouse=True)
def same_draws_in_any_order(request):
    if rng := getattr(request.module, "RNG", None):
        rng.bit_generator.state = np.random.PCG64(1).state
