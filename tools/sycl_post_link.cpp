// `specfold post-link` under the name by which `icpx -fsycl -B FOLDER` looks for it.

#include "commands.hpp"

#include <fmt/core.h>

int main(int count, char** arguments) {
  try {
    return specfold::tools::post_link_command({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    fmt::print(stderr, "sycl-post-link: {}\n", error.what());
    return 1;
  }
}
