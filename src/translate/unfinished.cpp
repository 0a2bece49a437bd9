#include "translate/families.hpp"
namespace specfold::translate {
Outcome translate_collective(const Operation&) { return {}; }
Outcome translate_sub_group(const Operation&) { return {}; }
Outcome translate_opencl_decomposition(const Operation&, OpenClFunction) { return {}; }
Outcome translate_opencl_geometry(const Operation&, OpenClFunction) { return {}; }
Outcome translate_opencl_vector(const Operation&, OpenClFunction) { return {}; }
Value* translate_printf(const Operation&) { refuse("printf"); }
Value* translate_import(const Operation&, std::string_view name) { refuse(name); }
} // namespace specfold::translate
