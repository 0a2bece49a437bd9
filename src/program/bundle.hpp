#pragma once

// The inside of an `InputBundle`.

#include "program/program.hpp"

namespace specfold::program {

InputBundle make_bundle(std::shared_ptr<const Program> program,
                        std::shared_ptr<const ConstantValues> values = {});

const Catalogue& catalogue_of(const InputBundle& bundle);
/// What has been set in one of its units.
const spirv::SpecValues& values_of(const InputBundle& bundle, std::size_t unit);

/// Collects units, each once.
class UnitUnion {
public:
  /// Returns where the unit now stands.
  std::size_t add(const std::shared_ptr<const SharedUnit>& unit);
  std::shared_ptr<const Program> finish(std::string log = {}) const;

private:
  std::vector<std::shared_ptr<const SharedUnit>> units_;
};

} // namespace specfold::program
