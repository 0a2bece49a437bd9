# The Python extension links the rules too.
add_library(specfold_dpctl_rules OBJECT rules.cpp)
target_include_directories(specfold_dpctl_rules PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(specfold_dpctl_rules PUBLIC specfold fmt::fmt)

add_library(specfold_dpctl SHARED
  boundary.cpp bundle.cpp context.cpp device.cpp memory.cpp queue.cpp selector.cpp submit.cpp)
add_library(specfold::dpctl ALIAS specfold_dpctl)
target_link_libraries(specfold_dpctl PUBLIC specfold PRIVATE specfold_dpctl_rules)
set_target_properties(specfold_dpctl PROPERTIES EXPORT_NAME dpctl)
