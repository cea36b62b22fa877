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
  - ipython>=8.26
  - ipywidgets>=8.1
  - jinja2>=3.1
  - joblib>=1.4
  - jupyter_client>=8.6
  - jupyterlab>=4.2
  - latex2mathml>=3.77
  - mistune>=3.1
  - nbformat>=5.10
  - nbval>=0.11
  - numpy>=2.2
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10.4
  - plotly>=6.0
  - pooch>=1.8
  - pyzmq>=26
  - rtree>=1.2
  - scikit-learn>=1.6
  - scipy>=1.14
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - traitlets>=5.14
  - trimesh>=4.6
  - xlsxwriter>=3.2
  - pip
  - pip:  # also brings python-calamine and rdata
      - .
