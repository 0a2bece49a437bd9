#include "commands.hpp"
#include "output.hpp"
#include "support/files.hpp"

namespace specfold::tools {

void specialize_command(const Options& options) {
  const std::vector<SpirvModule> modules = specialize(options.input.load());
  const bool as_assembly = lower_case_extension(options.output) == ".spvasm";
  report_files(write_modules(modules, options.output, as_assembly), options.output, options.json);
}

} // namespace specfold::tools
