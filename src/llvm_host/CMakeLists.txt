specfold_layer(llvm_host guard.cpp machine.cpp passes.cpp undefined.cpp variable_notes.cpp)
target_link_libraries(specfold_llvm_host PUBLIC specfold_llvm)
