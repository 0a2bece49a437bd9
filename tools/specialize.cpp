#include "commands.hpp"
#include "output.hpp"

namespace specfold::tools {

void specialize_command(const Options& options) {
  const std::vector<SpirvModule> modules = specialize(options.input.load());
  report_files(write_modules(modules, options.output, options.output.ends_with(".spvasm")),
               options.output, options.json);
}

} // namespace specfold::tools
