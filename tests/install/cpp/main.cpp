// Fills with a 128-bit pattern, scales by a constant, and prints the result.

#include <specfold/specfold.hpp>

#include <cstdio>

int main() {
  using namespace specfold;
  const Queue queue;
  InputBundle input = create_kernel_bundle_from_source(source_language::opencl, R"(
    #include <specfold/constant.h>
    SPECFOLD_CONSTANT(long, factor, 1);
    kernel void scale(global long* data) { data[get_global_id(0)] *= factor(); })");
  input.set_specialization_constant("factor", 10);

  std::array<long, 4> host{};
  const Memory data = queue.allocate(sizeof host);
  queue.fill(data, std::array<long, 2>{3, 4}, 2);
  queue.launch(input.build(queue.device()).get_kernel("scale"), NdRange{{host.size()}}, data);
  queue.copy(std::as_writable_bytes(std::span(host)), data).wait();
  std::printf("%ld %ld %ld %ld\n", host[0], host[1], host[2], host[3]);

  try {
    input.set_specialization_constant("misspelt", 1);
  } catch (const Error&) { // The exception's type crosses from the library.
    return 0;
  }
  return 1;
}
