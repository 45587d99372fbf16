# The toolchain and libraries that build and test Gamay. scripts/env installs them on first use.
channels: [conda-forge]
dependencies:
  # Compiler and build tools
  - clangxx=22.1.0
  - clang-tools=22.1.0
  - compiler-rt=22.1.0
  - lld=22.1.0
  - llvm-tools=22.1.0
  - gxx_linux-64=15.3.0
  - sysroot_linux-64=2.34
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - pkg-config=0.29.2
  - thrift-compiler=0.22.0
  # Libraries
  - cli11=2.7.2
  - croaring=4.7.0
  - fmt=12.1.0
  - h3=4.4.1
  - libabseil=20260526.0
  - libarrow=25.0.0=*_cpu
  - libboost-headers=1.91.0
  - libhwy=1.4.0
  - libparquet=25.0.0
  - libprotobuf=7.35.1
  - librdkafka=2.14.1
  - libthrift=0.22.0
  - libutf8proc=2.11.3
  - lz4-c=1.10.0
  - nlohmann_json=3.12.0
  - openssl=3.6.5
  - re2=2025.11.05
  - rocksdb=11.8.1=*_default
  - simdjson=4.6.11
  - spdlog=1.17.0
  - tzdata=2026c
  - xxhash=0.8.3
  - yaml-cpp=0.8.0
  - zlib=1.3
  - zstd=1.5.7
  # Tests and linters
  - gtest=1.17.0
  - python=3.13
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - mypy=1.20.0
  - ruff=0.16.9
  - python-confluent-kafka=2.14.0
  - shellcheck=0.11.0
  # Independent writers of the formats that Gamay reads
  - fastavro=1.12.1
  - pyarrow-core=25.0.0=*_cpu
