# Builds the console. package.json lists the rest.
channels: [conda-forge]
dependencies:
  - nodejs=26.10.0
