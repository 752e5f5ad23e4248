# conda env create --file environment.yml && conda activate bagwise && snakemake demo
name: bagwise
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - make
  - pip
  # conda-forge has no Snakemake, and the pins that made the committed reports are pip's.
  - pip:
      - --constraint requirements.txt
      - --editable .
