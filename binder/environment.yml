channels:
  - conda-forge
dependencies:
  - python=3.12
  - nodejs>=20.19
  - pip
