# In this directory: conda env create -f environment.yml
# pyproject.toml has the version bounds, and pip adds whatever is missing here.
name: fstphon
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - flask
  - jinja2
  - joblib
  - matplotlib-base
  - msgspec
  - numba<0.69
  - numpy
  - openpyxl
  - pandas
  - pynini=2.1.7
  - scipy
  - threadpoolctl
  - waitress
  - pip
  - pip:
      - .[app]
