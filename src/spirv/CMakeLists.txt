find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(SPIRV-Tools REQUIRED CONFIG)
find_path(SPIRV_GRAMMAR_DIR spirv.core.grammar.json PATH_SUFFIXES spirv/unified1 REQUIRED)

add_custom_command(OUTPUT grammar.inc
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_grammar.py
          ${SPIRV_GRAMMAR_DIR} grammar.inc
  DEPENDS generate_grammar.py ${SPIRV_GRAMMAR_DIR}/spirv.core.grammar.json
  VERBATIM)

specfold_layer(spirv
  alignment.cpp amend.cpp arithmetic.cpp bind_variables.cpp capabilities.cpp constants.cpp
  control.cpp declarations.cpp demands.cpp error_bounds.cpp extract.cpp fold.cpp freeze.cpp
  grammar.cpp grammar.inc images.cpp lines.cpp link.cpp module.cpp names.cpp parameters.cpp
  parse.cpp pieces.cpp pointers.cpp reach.cpp reflect.cpp symbols.cpp text.cpp types.cpp
  variables.cpp volatility.cpp writer.cpp)
target_include_directories(specfold_spirv PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(specfold_spirv PRIVATE SPIRV-Tools-static)
