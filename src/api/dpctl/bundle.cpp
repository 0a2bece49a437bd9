// Kernel bundles and kernels.

#include "api/dpctl/boundary.hpp"
#include "support/arithmetic.hpp"

#include <cctype>

using namespace specfold;
using namespace specfold::dpctl;

namespace {

/// Splits at white space, except inside double quotes, as OpenCL drivers do.
std::vector<std::string> split_options(std::string_view text) {
  std::vector<std::string> options(1);
  bool quoted = false;
  for (const char letter : text) {
    if (letter == '"')
      quoted = !quoted;
    else if (!quoted && std::isspace(static_cast<unsigned char>(letter)) != 0)
      options.emplace_back();
    else
      options.back() += letter;
  }
  if (quoted) fail(errc::invalid, "a quote is not closed in the options: {}", text);
  std::erase(options, "");
  return options;
}

DPCTLSyclKernelBundleRef build_for(DPCTLSyclContextRef context, DPCTLSyclDeviceRef device,
                                   const InputBundle& input) {
  check_in_context(need(context, "context"), need(device, "device"));
  return new DPCTLOpaqueSyclKernelBundle{input.build(*device)};
}

size_t limit(DPCTLSyclKernelRef kernel, size_t KernelLimits::* field) {
  return guarded([&] { return need(kernel, "kernel").limits().*field; });
}

} // namespace

DPCTLSyclKernelBundleRef DPCTLKernelBundle_CreateFromSpirv(DPCTLSyclContextRef context,
                                                           DPCTLSyclDeviceRef device,
                                                           const void* il, size_t bytes,
                                                           const char* /*options*/, size_t nconsts,
                                                           const DPCTLSpecConst* consts) {
  return guarded([&] {
    InputBundle input =
        create_kernel_bundle_from_source(source_language::spirv, need_bytes(il, bytes, "il"));
    for (const DPCTLSpecConst& constant : need_array(consts, nconsts, "consts"))
      input.set_specialization_constant(constant.id,
                                        need_bytes(constant.value, constant.size, "value"));
    return build_for(context, device, input);
  });
}

DPCTLSyclKernelBundleRef DPCTLKernelBundle_CreateFromOCLSource(DPCTLSyclContextRef context,
                                                               DPCTLSyclDeviceRef device,
                                                               const char* source,
                                                               const char* options) {
  return guarded([&] {
    const SourceOptions split{split_options(options != nullptr ? options : "")};
    return build_for(
        context, device,
        create_kernel_bundle_from_source(source_language::opencl, &need(source, "source"), split));
  });
}

DPCTLSyclKernelBundleRef DPCTLKernelBundle_Copy(DPCTLSyclKernelBundleRef bundle) {
  return copy_handle(bundle);
}

void DPCTLKernelBundle_Delete(DPCTLSyclKernelBundleRef bundle) { delete bundle; }

bool DPCTLKernelBundle_HasKernel(DPCTLSyclKernelBundleRef bundle, const char* name) {
  return guarded([&] { return need(bundle, "bundle").has_kernel(&need(name, "name")); });
}

DPCTLSyclKernelRef DPCTLKernelBundle_GetKernel(DPCTLSyclKernelBundleRef bundle, const char* name) {
  return guarded([&] {
    return new DPCTLOpaqueSyclKernel{need(bundle, "bundle").get_kernel(&need(name, "name"))};
  });
}

DPCTLSyclKernelRef DPCTLKernel_Copy(DPCTLSyclKernelRef kernel) { return copy_handle(kernel); }

void DPCTLKernel_Delete(DPCTLSyclKernelRef kernel) { delete kernel; }

size_t DPCTLKernel_GetNumArgs(DPCTLSyclKernelRef kernel) {
  return kernel != nullptr ? kernel->info().parameters.size() : SIZE_MAX;
}

size_t DPCTLKernel_GetWorkGroupSize(DPCTLSyclKernelRef kernel) {
  return limit(kernel, &KernelLimits::max_group_size);
}

size_t DPCTLKernel_GetPreferredWorkGroupSizeMultiple(DPCTLSyclKernelRef kernel) {
  return limit(kernel, &KernelLimits::preferred_group_multiple);
}

size_t DPCTLKernel_GetPrivateMemSize(DPCTLSyclKernelRef kernel) {
  return limit(kernel, &KernelLimits::private_memory_bytes);
}

uint32_t DPCTLKernel_GetMaxSubGroupSize(DPCTLSyclKernelRef kernel) {
  return guarded([&] { return need(kernel, "kernel").report().sub_group_size; });
}

uint32_t DPCTLKernel_GetMaxNumSubGroups(DPCTLSyclKernelRef kernel) {
  return guarded([&] {
    const Kernel& code = need(kernel, "kernel");
    return divide_rounding_up(code.limits().max_group_size, code.report().sub_group_size);
  });
}

// No kernel that specfold runs can require a number of sub-groups.
uint32_t DPCTLKernel_GetCompileNumSubGroups(DPCTLSyclKernelRef /*kernel*/) { return 0; }

uint32_t DPCTLKernel_GetCompileSubGroupSize(DPCTLSyclKernelRef kernel) {
  return guarded(
      [&] { return need(kernel, "kernel").limits().required_sub_group_size.value_or(0); });
}
