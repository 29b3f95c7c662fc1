"""`get_exact_version`, which identifies the source code that is running."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def get_exact_version() -> str:
    """Return the release number and a digest of the source, such as "0.3.0+1a2b3c4d".

    The digest is needed because a checkout changes between releases but keeps its release number.
    """
    package_directory = Path(__file__).parents[1]
    source = b"".join(path.read_bytes() for path in sorted(package_directory.rglob("*.py")))
    digest = hashlib.sha256(source).hexdigest()[:8]
    return f"{version('fstphon')}+{digest}"
