#include "api/opencl/error.hpp"

#include "api/opencl/context.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace specfold::icd {
namespace {

struct CodeName {
  cl_int code;
  std::string_view name;
};

#define NAMED(code)                                                                                \
  CodeName { code, #code }
constexpr std::array code_names{
    NAMED(CL_DEVICE_NOT_FOUND),
    NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    NAMED(CL_OUT_OF_RESOURCES),
    NAMED(CL_OUT_OF_HOST_MEMORY),
    NAMED(CL_PROFILING_INFO_NOT_AVAILABLE),
    NAMED(CL_MEM_COPY_OVERLAP),
    NAMED(CL_IMAGE_FORMAT_MISMATCH),
    NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
    NAMED(CL_BUILD_PROGRAM_FAILURE),
    NAMED(CL_MISALIGNED_SUB_BUFFER_OFFSET),
    NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    NAMED(CL_COMPILE_PROGRAM_FAILURE),
    NAMED(CL_LINK_PROGRAM_FAILURE),
    NAMED(CL_DEVICE_PARTITION_FAILED),
    NAMED(CL_KERNEL_ARG_INFO_NOT_AVAILABLE),
    NAMED(CL_INVALID_VALUE),
    NAMED(CL_INVALID_DEVICE_TYPE),
    NAMED(CL_INVALID_PLATFORM),
    NAMED(CL_INVALID_DEVICE),
    NAMED(CL_INVALID_CONTEXT),
    NAMED(CL_INVALID_QUEUE_PROPERTIES),
    NAMED(CL_INVALID_COMMAND_QUEUE),
    NAMED(CL_INVALID_HOST_PTR),
    NAMED(CL_INVALID_MEM_OBJECT),
    NAMED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
    NAMED(CL_INVALID_IMAGE_SIZE),
    NAMED(CL_INVALID_SAMPLER),
    NAMED(CL_INVALID_BINARY),
    NAMED(CL_INVALID_BUILD_OPTIONS),
    NAMED(CL_INVALID_PROGRAM),
    NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
    NAMED(CL_INVALID_KERNEL_NAME),
    NAMED(CL_INVALID_KERNEL_DEFINITION),
    NAMED(CL_INVALID_KERNEL),
    NAMED(CL_INVALID_ARG_INDEX),
    NAMED(CL_INVALID_ARG_VALUE),
    NAMED(CL_INVALID_ARG_SIZE),
    NAMED(CL_INVALID_KERNEL_ARGS),
    NAMED(CL_INVALID_WORK_DIMENSION),
    NAMED(CL_INVALID_WORK_GROUP_SIZE),
    NAMED(CL_INVALID_WORK_ITEM_SIZE),
    NAMED(CL_INVALID_GLOBAL_OFFSET),
    NAMED(CL_INVALID_EVENT_WAIT_LIST),
    NAMED(CL_INVALID_EVENT),
    NAMED(CL_INVALID_OPERATION),
    NAMED(CL_INVALID_BUFFER_SIZE),
    NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
    NAMED(CL_INVALID_PROPERTY),
    NAMED(CL_INVALID_IMAGE_DESCRIPTOR),
    NAMED(CL_INVALID_COMPILER_OPTIONS),
    NAMED(CL_INVALID_LINKER_OPTIONS),
    NAMED(CL_INVALID_DEVICE_PARTITION_COUNT),
    NAMED(CL_INVALID_SPEC_ID),
};
#undef NAMED

std::string name_of(cl_int code) {
  const auto* found = std::ranges::find(code_names, code, &CodeName::code);
  return found == code_names.end() ? std::to_string(code) : std::string(found->name);
}

/// For the runtime's errors that the call has no more exact code for.
cl_int code_of(errc kind) {
  switch (kind) {
  case errc::invalid: return CL_INVALID_VALUE;
  case errc::nd_range: return CL_INVALID_WORK_GROUP_SIZE;
  case errc::kernel_argument: return CL_INVALID_KERNEL_ARGS;
  case errc::build:
  case errc::kernel_not_supported: return CL_INVALID_PROGRAM_EXECUTABLE;
  case errc::memory_allocation: return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  case errc::profiling: return CL_PROFILING_INFO_NOT_AVAILABLE;
  case errc::feature_not_supported: return CL_INVALID_OPERATION;
  default: return CL_OUT_OF_RESOURCES;
  }
}

Refusal current_refusal() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const Error& error) {
    return {code_of(error.code()), error.what()};
  } catch (const std::bad_alloc&) {
    return {CL_OUT_OF_HOST_MEMORY, "the host is out of memory"};
  } catch (const std::exception& error) {
    return {CL_OUT_OF_RESOURCES, error.what()};
  }
}

} // namespace

bool is_logging() noexcept {
  static const bool is_set = [] {
    const char* value = std::getenv("SPECFOLD_LOG");
    return value != nullptr && *value != '\0' && std::string_view(value) != "0";
  }();
  return is_set;
}

void tell(const Context* context, const std::string& sentence) {
  if (is_logging()) std::fprintf(stderr, "specfold: %s\n", sentence.c_str());
  if (context != nullptr) context->notify(sentence);
}

void show_kernel_failure(const Error& failure) {
  if (failure.code() != errc::kernel) return;
  // Held, so that no later failure has its address.
  static auto& latest = *new std::exception_ptr;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (std::exchange(latest, std::current_exception()) != std::current_exception())
    std::fprintf(stderr, "specfold: %s\n", failure.what());
}

Outcome report_failure(std::string_view call, const Context* context) noexcept {
  Outcome outcome{CL_OUT_OF_HOST_MEMORY};
  try {
    const Refusal refusal = current_refusal();
    outcome = {refusal.code, refusal.result};
    tell(context, fmt::format("{}: {}: {}", call, name_of(refusal.code), refusal.what()));
  } catch (...) { // NOLINT(bugprone-empty-catch): the code must do without its sentence.
  }
  return outcome;
}

} // namespace specfold::icd
