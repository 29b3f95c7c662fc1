"""Print the lower bounds in pyproject.toml as exact versions, for pip's --constraint."""

import re
import tomllib
from pathlib import Path

# The name and the first version in a requirement such as "dask[distributed]>=2024.8".
REQUIREMENT_REGEX = re.compile(r"(?P<name>[\w-]+)(?:\[\w+\])?[>=]=(?P<version>[\w.]+)")

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["app"] + extras["cluster"]:
    match = REQUIREMENT_REGEX.match(requirement)
    print(f"{match['name']}=={match['version']}")
