// OpenCL.std: printf, rewritten so that any C library can print it. Vectors become lists of
// scalars, and each argument gets the type that its conversion expects.

#include "spirv_to_llvm/families.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>

namespace specfold::spirv_to_llvm {
namespace {

struct Specifier {
  llvm::StringRef layout; ///< The flags, the width and the precision.
  unsigned components = 1;
  unsigned bits = 32; ///< Of an integer.
  char conversion = 0;
};

/// Takes what follows a '%' from the front of `text`.
Specifier take_specifier(llvm::StringRef& text) {
  Specifier specifier{.layout = text.take_front(text.find_first_not_of("-+ #.*0123456789"))};
  text = text.drop_front(specifier.layout.size());
  if (text.consume_front("v") && text.consumeInteger(10, specifier.components)) return {};

  if (text.consume_front("hh"))
    specifier.bits = 8;
  else if (text.consume_front("hl"))
    specifier.bits = 32;
  else if (text.consume_front("h"))
    specifier.bits = 16;
  else if (text.consume_front("ll") || text.consume_front("l") || text.consume_front("z"))
    specifier.bits = 64;

  if (text.empty()) return {};
  specifier.conversion = text.front();
  text = text.drop_front();
  return specifier;
}

bool prints_integer(char conversion) { return llvm::StringRef("diouxX").contains(conversion); }

/// C's default promotions, where the format says nothing more.
Value* promote(const Operation& op, Value* value) {
  Builder& b = op.builder;
  Type* type = value->getType();
  if (type->isFloatingPointTy()) return b.CreateFPCast(value, b.getDoubleTy());
  if (type->isPointerTy()) return cast_pointer(b, value, generic_space);
  if (!type->isIntegerTy()) refuse("printf of a composite with a format that is not a literal");
  return b.CreateIntCast(value, b.getIntNTy(type->getIntegerBitWidth() > 32 ? 64 : 32),
                         /*isSigned=*/!type->isIntegerTy(1));
}

Value* convert_for(const Operation& op, const Specifier& specifier, Value* value) {
  Builder& b = op.builder;
  Type* type = value->getType();
  const char conversion = specifier.conversion;
  if (type->isIntegerTy() && conversion == 'c') return b.CreateZExtOrTrunc(value, b.getInt32Ty());
  if (type->isIntegerTy() && prints_integer(conversion)) {
    const bool is_signed = conversion == 'd' || conversion == 'i';
    value = b.CreateIntCast(value, b.getIntNTy(specifier.bits), is_signed);
    return b.CreateIntCast(value, b.getIntNTy(std::max(specifier.bits, 32U)), is_signed);
  }
  const llvm::StringRef suitable = type->isFloatingPointTy() ? "aAeEfFgG"
                                   : type->isPointerTy()     ? "sp"
                                                             : "";
  if (!suitable.contains(conversion))
    op.reject(fmt::format("printf cannot print {} with the conversion '{}'", spelling(type),
                          llvm::isPrint(conversion) ? conversion : '?'));
  return promote(op, value);
}

/// Returns the new format, and appends its arguments.
std::string rewrite_format(const Operation& op, llvm::StringRef text,
                           llvm::SmallVectorImpl<Value*>& arguments) {
  std::string format;
  std::size_t next = 1;
  const auto take_operand = [&] {
    op.require(next < op.size(), "printf has fewer arguments than its format asks for");
    return next++;
  };
  for (std::size_t percent = 0; (percent = text.find('%')) != llvm::StringRef::npos;) {
    format += text.take_front(percent);
    text = text.drop_front(percent + 1);
    if (text.consume_front("%")) {
      format += "%%";
      continue;
    }
    const Specifier specifier = take_specifier(text);
    llvm::SmallVector<Value*, 2> stars;
    for (std::size_t count = specifier.layout.count('*'); count != 0; --count)
      stars.push_back(op.unsigned_integer(take_operand(), 32));
    Value* value = op.value(take_operand());
    op.require(member_count(value->getType()) == specifier.components,
               "an argument of printf is not of the length that its format gives");
    const bool is_long = prints_integer(specifier.conversion) && specifier.bits == 64;
    for (unsigned index = 0; index < specifier.components; ++index) {
      op.reader.spend(specifier.layout.size());
      format += fmt::format("{}%{}{}{}", index == 0 ? "" : ",", std::string_view(specifier.layout),
                            is_long ? "ll" : "", specifier.conversion);
      arguments.append(stars);
      arguments.push_back(convert_for(op, specifier, component(op.builder, value, index)));
    }
  }
  return format += text;
}

} // namespace

Value* translate_printf(const Operation& op) {
  Builder& b = op.builder;
  llvm::SmallVector<Value*> arguments{cast_pointer(b, op.pointer(0), constant_space)};
  op.reader.initialize_variables();
  if (llvm::StringRef text; llvm::getConstantStringInfo(op.value(0), text)) {
    op.reader.spend(text.size() / 16);
    const std::string format = rewrite_format(op, text, arguments);
    arguments.front() =
        op.reader.allocate_constant(llvm::ConstantDataArray::getString(b.getContext(), format));
  } else {
    for (std::size_t index = 1; index < op.size(); ++index)
      arguments.push_back(promote(op, op.value(index)));
  }
  // OpenCL's printf returns 0 or -1, not a count.
  return b.CreateAShr(call_builtin(b, Builtin::printf, b.getInt32Ty(), arguments), 31);
}

} // namespace specfold::spirv_to_llvm
