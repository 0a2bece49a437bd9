#include "frontend/frontend.hpp"

#include "frontend/opencl_c.hpp"
#include "spirv/text.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace specfold::frontend {

Loaded load_file(const std::filesystem::path& path, const SourceOptions& options) {
  const Bytes contents = read_file(path);
  const std::filesystem::path extension = path.extension();
  if (extension == ".cl") return compile_opencl_c(as_text(contents), path, options);
  try {
    if (extension == ".spvasm") return {{image::make_image(spirv::assemble(as_text(contents)))}};
    return load_binary(contents);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.string(), error.what());
  }
}

Loaded load_binary(std::span<const std::byte> bytes) {
  return {{image::make_image(spirv::Module::parse(bytes))}};
}

Loaded load_opencl_source(std::string_view source, const SourceOptions& options) {
  return compile_opencl_c(source, {}, options);
}

} // namespace specfold::frontend
