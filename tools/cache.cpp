#include "specfold/cache.hpp"

#include "commands.hpp"
#include "output.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace specfold::tools {

void cache_command(const Options& options) {
  if (options.action == "clear") clear_disk_cache();
  const DiskCacheInfo cache = disk_cache_info();
  if (options.json)
    print_json({{"folder", cache.folder.empty() ? Json() : Json(cache.folder.string())},
                {"entries", cache.entries},
                {"bytes", cache.bytes},
                {"max_bytes", cache.max_bytes}});
  else if (cache.folder.empty())
    fmt::print("The disk cache is off.\n");
  else
    fmt::print("folder   {}\nentries  {}\nsize     {} of {}\n", cache.folder.string(),
               cache.entries, byte_count(cache.bytes), byte_count(cache.max_bytes));
}

} // namespace specfold::tools
