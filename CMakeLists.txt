# Driven by scikit-build-core: use `make build` or `pip install .`, not cmake directly.
cmake_minimum_required(VERSION 3.24)
project(workbench LANGUAGES CXX)

option(WORKBENCH_FRONT_END "Build the JupyterLab extension, which needs npm packages" ON)
option(WORKBENCH_WERROR "Treat compiler warnings as errors" OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

add_subdirectory(cpp)
if(WORKBENCH_FRONT_END)
  add_subdirectory(labextension)
endif()

install(DIRECTORY examples/ DESTINATION workbench/_examples
        PATTERN .ipynb_checkpoints EXCLUDE)
