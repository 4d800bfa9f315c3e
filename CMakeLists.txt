# Driven by scikit-build-core: use `make build` or `pip install .`, not cmake directly.
cmake_minimum_required(VERSION 3.24)
project(workbench LANGUAGES CXX)

option(WORKBENCH_FRONT_END "Build the JupyterLab extension, which needs npm packages" ON)
option(WORKBENCH_WERROR "Treat compiler warnings as errors" OFF)
set(WORKBENCH_SANITIZE "" CACHE STRING "An unoptimised, baseline-only build with this -fsanitize")

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

add_subdirectory(cpp)
if(WORKBENCH_FRONT_END)
  add_subdirectory(labextension)
endif()

install(DIRECTORY examples/ DESTINATION workbench/_examples
        PATTERN .ipynb_checkpoints EXCLUDE)

# With the Python and the examples, these make the source that `workbench share` bundles.
install(FILES CMakeLists.txt README.md pyproject.toml DESTINATION workbench/_source)
install(DIRECTORY cpp labextension DESTINATION workbench/_source
        PATTERN node_modules EXCLUDE PATTERN build EXCLUDE)
