#pragma once

#include "cache/key.hpp"
#include "codegen/common/variant.hpp"

namespace specfold::runtime {

/// What the search for one first code has found, for later processes to start from.
struct SearchRecord {
  /// Empty if the disk cache has none.
  static SearchRecord load(const cache::Key& code);
  void store(const cache::Key& code) const;

  std::vector<codegen::Variant> winners; ///< In the order in which a launch asks them.
  std::vector<cache::Key> tried;
};

} // namespace specfold::runtime
