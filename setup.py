"""The rest is in pyproject.toml, which cannot both find packages and map corpora/ into one."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["fstphon*"]), "fstphon.corpora"],
    package_dir={"fstphon.corpora": "corpora"},
)
