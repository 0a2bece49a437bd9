# For systems whose packages lack LLVM 22:
#   conda env create -f environment.yml && conda activate specfold && pip install .
name: specfold
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - clangdev=22
  - cli11
  - cmake>=3.25
  - fmt
  - llvmdev=22
  - ninja
  - nlohmann_json
  - numpy>=2
  - ocl-icd
  - opencl-headers
  - pip
  - pkg-config
  - python>=3.12
  - sleef
  - spirv-headers
  - spirv-tools
  - xxhash
  - zlib
  - zstd
