// Launches, with dpctl's tagged arguments and SYCL's order of dimensions.

#include "api/dpctl/boundary.hpp"

#include <algorithm>

using namespace specfold;
using namespace specfold::dpctl;

struct DPCTLOpaqueSyclWorkGroupMemory : Local {};
struct DPCTLOpaqueSyclRawKernelArg : Bytes {};

namespace {

template <class T> T read_as(const void* argument) {
  return need(static_cast<const T*>(argument), "args[i]");
}

void check_rank(std::size_t rank) {
  if (rank < 1 || rank > 3) fail(errc::nd_range, "the rank must be 1 to 3, not {}", rank);
}

Local to_local(const MDLocalAccessor& accessor) {
  static constexpr std::array<std::size_t, 10> element_sizes{1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
  const auto type = static_cast<std::size_t>(accessor.dpctl_type_id);
  if (type >= element_sizes.size()) fail(errc::invalid, "a local accessor must hold numbers");
  check_rank(accessor.ndim);
  const std::array extents{accessor.dim0, accessor.dim1, accessor.dim2};
  std::size_t bytes = element_sizes[type];
  for (const std::size_t extent : std::span(extents).first(accessor.ndim))
    if (__builtin_mul_overflow(bytes, extent, &bytes))
      fail(errc::invalid, "the size of the local accessor overflows");
  return {bytes};
}

Value to_pointer(const void* address) {
  if (std::optional<Memory> memory = find_usm(address)) return *std::move(memory);
  return address;
}

Value to_raw(const Bytes& bytes, const Parameter* parameter) {
  const bool is_pointer =
      parameter != nullptr && (parameter->kind == ParameterKind::global_pointer ||
                               parameter->kind == ParameterKind::constant_pointer);
  if (is_pointer && bytes.size() == sizeof(void*)) return to_pointer(read_as<void*>(bytes.data()));
  return bytes;
}

Value to_argument(const void* argument, DPCTLKernelArgType type, const Parameter* parameter) {
  switch (type) {
  case DPCTL_INT8_T: return read_as<int8_t>(argument);
  case DPCTL_UINT8_T: return read_as<uint8_t>(argument);
  case DPCTL_INT16_T: return read_as<int16_t>(argument);
  case DPCTL_UINT16_T: return read_as<uint16_t>(argument);
  case DPCTL_INT32_T: return read_as<int32_t>(argument);
  case DPCTL_UINT32_T: return read_as<uint32_t>(argument);
  case DPCTL_INT64_T: return read_as<int64_t>(argument);
  case DPCTL_UINT64_T: return read_as<uint64_t>(argument);
  case DPCTL_FLOAT32_T: return read_as<float>(argument);
  case DPCTL_FLOAT64_T: return read_as<double>(argument);
  case DPCTL_VOID_PTR: return to_pointer(argument);
  case DPCTL_LOCAL_ACCESSOR: return to_local(read_as<MDLocalAccessor>(argument));
  case DPCTL_WORK_GROUP_MEMORY: return Local(read_as<DPCTLOpaqueSyclWorkGroupMemory>(argument));
  case DPCTL_RAW_KERNEL_ARG:
    return to_raw(read_as<DPCTLOpaqueSyclRawKernelArg>(argument), parameter);
  default: fail(errc::invalid, "{} is not a type of argument", static_cast<int>(type));
  }
}

std::vector<Value> to_arguments(const KernelInfo& kernel, std::span<void*> arguments,
                                std::span<const DPCTLKernelArgType> types) {
  std::vector<Value> values;
  values.reserve(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    try {
      const Parameter* parameter = i < kernel.parameters.size() ? &kernel.parameters[i] : nullptr;
      values.push_back(to_argument(arguments[i], types[i], parameter));
    } catch (const Error& error) {
      fail(errc::kernel_argument, "kernel '{}', argument {}: {}", kernel.name, i, error.what());
    }
  }
  return values;
}

Range reversed(const size_t* entries, std::size_t rank, std::string_view name) {
  check_rank(rank);
  std::array<std::size_t, 3> extents{};
  std::ranges::reverse_copy(need_array(entries, rank, name), extents.begin());
  return Range(std::span(extents).first(rank));
}

} // namespace

bool DPCTLWorkGroupMemory_Available() { return true; }

DPCTLSyclWorkGroupMemoryRef DPCTLWorkGroupMemory_Create(size_t bytes) {
  return guarded([&] { return new DPCTLOpaqueSyclWorkGroupMemory{{bytes}}; });
}

void DPCTLWorkGroupMemory_Delete(DPCTLSyclWorkGroupMemoryRef memory) { delete memory; }

bool DPCTLRawKernelArg_Available() { return true; }

DPCTLSyclRawKernelArgRef DPCTLRawKernelArg_Create(const void* bytes, size_t count) {
  return guarded([&] {
    const std::span<const std::byte> given = need_bytes(bytes, count, "bytes");
    return new DPCTLOpaqueSyclRawKernelArg{Bytes(given.begin(), given.end())};
  });
}

void DPCTLRawKernelArg_Delete(DPCTLSyclRawKernelArgRef argument) { delete argument; }

DPCTLSyclEventRef DPCTLQueue_SubmitRange(DPCTLSyclKernelRef kernel, DPCTLSyclQueueRef queue,
                                         void** args, const DPCTLKernelArgType* types, size_t nargs,
                                         const size_t* range, size_t rank,
                                         const DPCTLSyclEventRef* deps, size_t ndeps) {
  return DPCTLQueue_SubmitNDRange(kernel, queue, args, types, nargs, range, nullptr, rank, deps,
                                  ndeps);
}

DPCTLSyclEventRef DPCTLQueue_SubmitNDRange(DPCTLSyclKernelRef kernel, DPCTLSyclQueueRef queue,
                                           void** args, const DPCTLKernelArgType* types,
                                           size_t nargs, const size_t* global, const size_t* local,
                                           size_t rank, const DPCTLSyclEventRef* deps,
                                           size_t ndeps) {
  return enqueue(queue, deps, ndeps, [&](const Queue& target, After after) {
    const std::vector<Value> arguments =
        to_arguments(need(kernel, "kernel").info(), need_array(args, nargs, "args"),
                     need_array(types, nargs, "types"));
    const NdRange range{reversed(global, rank, "global"),
                        local != nullptr ? reversed(local, rank, "local") : Range()};
    return target.submit(*kernel, range, arguments, after);
  });
}
