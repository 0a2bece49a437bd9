#include "frontend/frontend.hpp"

#include "frontend/ir/input.hpp"
#include "frontend/opencl_c/opencl_c.hpp"
#include "frontend/sycl/load.hpp"
#include "spirv/text.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace specfold::frontend {

Loaded load_file(const std::filesystem::path& path, const SourceOptions& options) {
  const Bytes contents = read_file(path);
  const std::string extension = lower_case_extension(path);
  if (extension == ".cl") return compile_opencl_c(as_text(contents), path, options);
  if (extension == ".table") return {load_table(as_text(contents), path, options.linkable)};
  if (extension != ".spvasm") return {load_code(contents, path, options.linkable)};
  try {
    return {{make_unit(spirv::assemble(as_text(contents)))}};
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.string(), error.what());
  }
}

Loaded load_binary(std::span<const std::byte> bytes) {
  if (is_bitcode(bytes)) return {load_ir(bytes, "bitcode", nullptr, /*linkable=*/false)};
  return {{make_unit(spirv::Module::parse(bytes))}};
}

Loaded load_opencl_source(std::string_view source, const SourceOptions& options) {
  return compile_opencl_c(source, {}, options);
}

} // namespace specfold::frontend
