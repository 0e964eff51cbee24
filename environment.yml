# The development environment. `./dev` builds it; conda and mamba can too.
name: landfuse
channels:
  - conda-forge
dependencies:
  - python=3.12
  - qgis=3.44
  - numpy>=2
  - pip
  - pip:
      - distributed>=2025.1,<2027
      - jinja2>=3.1,<3.2
      - laspy>=2.6,<2.8
      - lazrs>=0.7,<0.9
      - numba>=0.60,<0.69
      - onnx>=1.17,<1.25
      - onnxruntime>=1.21,<1.33
      - scikit-learn>=1.8,<1.11
      - scipy>=1.11,<1.19
      # Tests and linters
      - bandit
      - hypothesis
      - import-linter
      - mypy
      - psutil
      - pytest
      - pytest-xdist
      - ruff
      # Oracles for the tests, and peers for the benchmarks
      - sap
      - scikit-image
      - spectral
