# An outside project in C99, with no C++ compiler. Its programs are the examples of the manual.
cmake_minimum_required(VERSION 3.20)
project(outside LANGUAGES C)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

find_package(specfold 0.1 REQUIRED)

add_executable(c ${EXAMPLES}/c.c)
target_link_libraries(c PRIVATE specfold::specfold)
add_executable(dpctl ${EXAMPLES}/dpctl.c)
target_link_libraries(dpctl PRIVATE specfold::dpctl)
