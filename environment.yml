# pyproject.toml pins the packages, and MPI comes with them.
name: rankcast
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --editable .
      - pytest==9.2.0
