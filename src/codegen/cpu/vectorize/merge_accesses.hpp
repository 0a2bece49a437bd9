#pragma once

#include "codegen/cpu/analysis/lane_analysis.hpp"

namespace specfold::codegen::cpu {

/// Where each work-item has a record of its own, joins the accesses to neighbouring fields into one
/// of a short vector, which the vectorizer can transpose rather than gather or scatter. A short
/// vector that all lanes share is loaded by its scalars instead, since a load broadcasts for free.
/// The function keeps the form that `BlockTree` needs. Returns whether it may have changed.
bool regroup_field_accesses(LaneAnalysis& analysis);

} // namespace specfold::codegen::cpu
