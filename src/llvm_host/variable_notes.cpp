#include "llvm_host/variable_notes.hpp"

#include <llvm/IR/DIBuilder.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace specfold::llvm_host {
namespace {

namespace json = llvm::json;
namespace dwarf = llvm::dwarf;

/// Of one variable. It also ends the description of a type that points to itself.
constexpr unsigned max_described_types = 200;
constexpr unsigned max_type_depth = 8;

json::Value as_json(llvm::StringRef text) { return json::fixUTF8(text.take_front(200)); }

/// Null stands for void.
json::Value describe_type(const llvm::DIType* type, unsigned depth, unsigned& budget) {
  if (type == nullptr || depth == max_type_depth || budget == 0) return nullptr;
  --budget;
  const auto part = [&](const llvm::DIType* of) { return describe_type(of, depth + 1, budget); };
  json::Object object{{"name", as_json(type->getName())}, {"bits", type->getSizeInBits()}};
  if (const auto* basic = llvm::dyn_cast<llvm::DIBasicType>(type)) {
    object["encoding"] = basic->getEncoding();
    return object;
  }
  if (const auto* derived = llvm::dyn_cast<llvm::DIDerivedType>(type)) {
    if (type->getTag() != dwarf::DW_TAG_pointer_type &&
        type->getTag() != dwarf::DW_TAG_reference_type)
      return describe_type(derived->getBaseType(), depth, budget);
    object["to"] = part(derived->getBaseType());
    return object;
  }
  const auto* composite = llvm::dyn_cast<llvm::DICompositeType>(type);
  if (composite == nullptr) return nullptr;
  if (type->getTag() == dwarf::DW_TAG_enumeration_type) return part(composite->getBaseType());
  json::Array counts;
  json::Array members;
  for (const llvm::DINode* element : composite->getElements()) {
    if (const auto* range = llvm::dyn_cast<llvm::DISubrange>(element)) {
      const auto* count = llvm::dyn_cast_if_present<llvm::ConstantInt*>(range->getCount());
      counts.push_back(count != nullptr ? count->getSExtValue() : 0);
    } else if (const auto* member = llvm::dyn_cast<llvm::DIDerivedType>(element);
               member != nullptr && !member->isStaticMember() && budget != 0) {
      members.push_back(json::Object{{"name", as_json(member->getName())},
                                     {"offset", member->getOffsetInBits()},
                                     {"type", part(member->getBaseType())}});
    }
  }
  if (counts.empty()) {
    object["members"] = std::move(members);
  } else {
    object["counts"] = std::move(counts);
    object["of"] = part(composite->getBaseType());
  }
  return object;
}

llvm::DIType* build_type(const json::Object* type, llvm::DIBuilder& builder) {
  if (type == nullptr) return nullptr;
  const llvm::StringRef name = type->getString("name").value_or("");
  const std::uint64_t bits = type->getInteger("bits").value_or(0);
  if (const auto encoding = type->getInteger("encoding"))
    return builder.createBasicType(name, bits, *encoding & 0xff);
  if (type->get("to") != nullptr)
    return builder.createPointerType(build_type(type->getObject("to"), builder), 64);

  llvm::SmallVector<llvm::Metadata*> elements;
  if (const json::Array* counts = type->getArray("counts")) {
    llvm::DIType* element = build_type(type->getObject("of"), builder);
    if (element == nullptr) return nullptr;
    for (const json::Value& count : *counts)
      elements.push_back(builder.getOrCreateSubrange(
          0, std::max<std::int64_t>(count.getAsInteger().value_or(0), 0)));
    return builder.createArrayType(bits, 0, element, builder.getOrCreateArray(elements));
  }
  const json::Array* members = type->getArray("members");
  if (members == nullptr) return nullptr;
  for (const json::Value& each : *members) {
    const json::Object* member = each.getAsObject();
    if (llvm::DIType* held = member ? build_type(member->getObject("type"), builder) : nullptr)
      elements.push_back(builder.createMemberType(
          nullptr, member->getString("name").value_or(""), nullptr, 0, held->getSizeInBits(), 0,
          member->getInteger("offset").value_or(0), llvm::DINode::FlagZero, held));
  }
  return builder.createStructType(nullptr, name, nullptr, 0, bits, 0, llvm::DINode::FlagZero,
                                  nullptr, builder.getOrCreateArray(elements));
}

} // namespace

std::string write_variable_note(const llvm::DIVariable& variable, unsigned last_line) {
  const auto* local = llvm::dyn_cast<llvm::DILocalVariable>(&variable);
  unsigned budget = max_described_types;
  const json::Value note = json::Object{{"first", variable.getLine()},
                                        {"last", last_line},
                                        {"parameter", local != nullptr && local->isParameter()},
                                        {"type", describe_type(variable.getType(), 0, budget)}};
  return llvm::formatv("{0} {1}", variable.getName().take_front(200), note);
}

std::optional<VariableNote> read_variable_note(std::string_view note, llvm::DIBuilder& builder) {
  const auto [name, text] = llvm::StringRef(note).split(' ');
  // The parser recurses without a limit of its own.
  if (text.count('{') + text.count('[') > 4 * max_described_types) return std::nullopt;
  const std::optional<json::Value> value = llvm::expectedToOptional(json::parse(text));
  const json::Object* object = value ? value->getAsObject() : nullptr;
  llvm::DIType* type = object != nullptr ? build_type(object->getObject("type"), builder) : nullptr;
  if (type == nullptr) return std::nullopt;
  return VariableNote{name.str(), static_cast<unsigned>(object->getInteger("first").value_or(0)),
                      static_cast<unsigned>(object->getInteger("last").value_or(0)),
                      object->getBoolean("parameter").value_or(false), type};
}

} // namespace specfold::llvm_host
