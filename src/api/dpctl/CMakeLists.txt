add_library(specfold_dpctl SHARED
  boundary.cpp bundle.cpp context.cpp device.cpp memory.cpp queue.cpp selector.cpp submit.cpp)
add_library(specfold::dpctl ALIAS specfold_dpctl)
target_include_directories(specfold_dpctl PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(specfold_dpctl PUBLIC specfold PRIVATE fmt::fmt)
set_target_properties(specfold_dpctl PROPERTIES EXPORT_NAME dpctl)
