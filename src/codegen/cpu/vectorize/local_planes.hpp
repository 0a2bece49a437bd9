#pragma once

#include "codegen/cpu/analysis/lane_analysis.hpp"

namespace specfold::codegen::cpu {

/// Where each work-item has a record of its own in a local array, lays the array out field by
/// field, so that lanes are adjacent and need no transpose. Returns whether it changed any.
bool lay_out_in_planes(LaneAnalysis& analysis);

} // namespace specfold::codegen::cpu
