# An outside project in C++, which leaves the language standard to the package.
cmake_minimum_required(VERSION 3.20)
project(outside LANGUAGES CXX)

find_package(specfold 0.1 REQUIRED)

add_executable(cpp main.cpp)
target_link_libraries(cpp PRIVATE specfold::specfold)
