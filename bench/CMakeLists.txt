find_package(benchmark REQUIRED)

add_executable(bench_cpu_queue cpu_queue.cpp)
target_link_libraries(bench_cpu_queue PRIVATE specfold benchmark::benchmark)
