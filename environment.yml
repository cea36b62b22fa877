# From the repository's folder: conda env create -f environment.yml
name: remorph-nb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget>=0.9
  - beautifulsoup4>=4.12
  - defusedxml>=0.7
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jinja2>=3.1
  - joblib>=1.4
  - jupyterlab>=4.2
  - latex2mathml>=3.77
  - mistune>=3.1
  - nbformat>=5.10
  - nbval>=0.11
  - numpy>=2.2
  - openpyxl>=3.1
  - pandas>=2.2
  - papermill>=2.6
  - plotly>=6.0
  - pooch>=1.8
  - rdata>=0.11
  - rtree>=1.2
  - scikit-learn>=1.6
  - scipy>=1.14
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - trimesh>=4.6
  - pip
  - pip:
      - .
