find_package(benchmark REQUIRED)

add_executable(bench_cpu_queue cpu_queue.cpp)
target_link_libraries(bench_cpu_queue PRIVATE specfold benchmark::benchmark)

add_executable(bench_opencl_calls opencl_calls.c)
target_link_libraries(bench_opencl_calls PRIVATE ${OPENCL_LOADER})
