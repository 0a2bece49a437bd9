#include "frontend/names.hpp"

#include <llvm/Demangle/Demangle.h>

#include <cstdlib>
#include <memory>

namespace specfold::frontend {
namespace {

using MallocText = std::unique_ptr<char, decltype([](char* text) { std::free(text); })>;

/// DPC++ makes an internal variable's name unique with "uid<hex>___" in front.
std::string_view without_unique_prefix(std::string_view name) {
  const std::size_t end = name.find("____Z");
  return name.starts_with("uid") && end != name.npos ? name.substr(end + 3) : name;
}

/// The demangler recurses, and each back-reference ("S1_", "T_") can double its output.
bool is_cheap_to_demangle(std::string_view name) {
  std::size_t references = 0;
  for (std::size_t at = 0; (at = name.find_first_of("ST", at)) != name.npos; ++at) {
    const std::size_t end = name.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", at);
    if (end != name.npos && name[end] == '_') ++references;
  }
  return name.size() <= 1024 && references <= 24;
}

void erase_all(std::string& text, std::string_view part) {
  for (std::size_t at = 0; (at = text.find(part, at)) != text.npos;) text.erase(at, part.size());
}

/// A class declared in a function, as in `parallel_for<class Name>`, is written without its scope.
/// A lambda has nothing but its scope to go by.
std::string without_local_scope(std::string name) {
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 0;) {
    depth += (name[at] == '>' || name[at] == ')') - (name[at] == '<' || name[at] == '(');
    if (depth == 0 && name[at] == ':') return name[at + 1] == '\'' ? name : name.substr(at + 1);
  }
  return name;
}

} // namespace

std::string source_name(std::string_view raw_name) {
  const std::string mangled(without_unique_prefix(raw_name));
  llvm::ItaniumPartialDemangler demangler;
  if (!mangled.starts_with("_Z") || !is_cheap_to_demangle(mangled) ||
      demangler.partialDemangle(mangled.c_str()))
    return std::string(raw_name);
  const MallocText text(demangler.isFunction() ? demangler.getFunctionName(nullptr, nullptr)
                                               : demangler.finishDemangle(nullptr, nullptr));
  if (!text) return std::string(raw_name);
  std::string name = text.get();
  if (name.size() > 8 * mangled.size() + 1024) return std::string(raw_name);
  erase_all(name, "typeinfo name for "); // A SYCL kernel is named by a type.
  erase_all(name, "(anonymous namespace)::");
  return mangled.starts_with("_ZTSZ") ? without_local_scope(std::move(name)) : name;
}

} // namespace specfold::frontend
