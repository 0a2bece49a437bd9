# The library carries the header, so that a source can include it wherever specfold is installed.
set(constant_header ${PROJECT_SOURCE_DIR}/include/specfold/constant.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${constant_header})
file(READ ${constant_header} text)
file(CONFIGURE OUTPUT constant_header.inc CONTENT "R\"header(@text@)header\"" @ONLY)

specfold_layer(frontend clang.cpp frontend.cpp opencl_c.cpp options.cpp process.cpp sycl.cpp)
target_include_directories(specfold_frontend PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
