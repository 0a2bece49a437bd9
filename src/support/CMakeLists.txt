specfold_layer(support
  error.cpp files.cpp fork.cpp host.cpp isolation.cpp journal.cpp pixels.cpp
  reflection.cpp stage_log.cpp threads.cpp)
