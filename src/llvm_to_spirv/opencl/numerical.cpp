// Conversions, relations, dot products, and all that OpenCL.std has under OpenCL C's name.

#include "llvm_to_spirv/opencl/call.hpp"

#include "spirv/grammar.hpp"

#include <llvm/ADT/StringSwitch.h>

namespace specfold::llvm_to_spirv::opencl {
namespace {

/// `name` is as in "uint4_sat_rte".
Value* lower_conversion(Call& call, StringRef name) {
  llvm::IRBuilder<>& b = call.builder;
  Value* value = call.argument(0);
  Type* source = value->getType();
  call.require(call.type->getWithNewType(source->getScalarType()) == source);
  const bool from_signed = !call.is_unsigned();
  const bool to_signed = !name.starts_with("u");
  const StringRef modifiers = name.substr(name.find('_'));
  const auto convert = [&](const llvm::Twine& instruction) {
    return call.spirv(instruction, call.type, value);
  };

  if (source->isFPOrFPVectorTy()) {
    if (!call.type->isFPOrFPVectorTy())
      return convert((to_signed ? "ConvertFToS" : "ConvertFToU") + modifiers);
    const bool narrows = call.type->getScalarSizeInBits() < source->getScalarSizeInBits();
    return narrows ? convert("FConvert" + modifiers) : b.CreateFPExt(value, call.type);
  }
  if (call.type->isFPOrFPVectorTy())
    return convert((from_signed ? "ConvertSToF" : "ConvertUToF") + modifiers);

  call.require(source->isIntOrIntVectorTy() && call.type->isIntOrIntVectorTy());
  const bool always_fits =
      (to_signed || !from_signed) &&
      call.type->getScalarSizeInBits() - to_signed >= source->getScalarSizeInBits() - from_signed;
  if (always_fits || !modifiers.starts_with("_sat"))
    return b.CreateIntCast(value, call.type, from_signed);
  if (from_signed != to_signed) return convert(from_signed ? "SatConvertSToU" : "SatConvertUToS");
  return convert(from_signed ? "SConvert_sat" : "UConvert_sat");
}

Value* lower_relation(Call& call) {
  using enum llvm::CmpInst::Predicate;
  llvm::IRBuilder<>& b = call.builder;
  const auto predicate = llvm::StringSwitch<llvm::CmpInst::Predicate>(call.name)
                             .Case("isequal", FCMP_OEQ)
                             .Case("isnotequal", FCMP_UNE)
                             .Case("isgreater", FCMP_OGT)
                             .Case("isgreaterequal", FCMP_OGE)
                             .Case("isless", FCMP_OLT)
                             .Case("islessequal", FCMP_OLE)
                             .Case("islessgreater", FCMP_ONE)
                             .Case("isordered", FCMP_ORD)
                             .Case("isunordered", FCMP_UNO)
                             .Default(BAD_FCMP_PREDICATE);
  if (predicate != BAD_FCMP_PREDICATE)
    return call.truth(
        b.CreateFCmp(predicate, call.floats(0), call.argument(1, call.argument(0)->getType())));

  if (call.name != "any" && call.name != "all") return nullptr;
  Value* negative = b.CreateIsNeg(call.integers(0));
  if (!negative->getType()->isVectorTy()) return call.truth(negative);
  return call.truth(call.spirv(call.name == "any" ? "Any" : "All", b.getInt1Ty(), negative));
}

/// cl_khr_integer_dot_product, as plain arithmetic, which every driver takes.
Value* lower_integer_dot(Call& call) {
  llvm::IRBuilder<>& b = call.builder;
  call.require(call.type->isIntegerTy(32));
  const StringRef signs = call.name.split("4x8packed_").second;
  const auto is_signed = [&](unsigned index) {
    return signs.size() < 2 ? !call.is_unsigned(index) : signs[index] == 's';
  };
  const auto widened = [&](unsigned index) {
    Type* bytes = llvm::FixedVectorType::get(b.getInt8Ty(), 4);
    Value* operand =
        b.CreateBitCast(call.argument(index, signs.empty() ? bytes : call.type), bytes);
    return b.CreateIntCast(operand, bytes->getWithNewBitWidth(32), is_signed(index));
  };
  Value* left = widened(0);
  Value* sum = b.CreateAddReduce(b.CreateMul(left, widened(1)));
  if (!call.name.starts_with("dot_acc_sat")) return sum;
  return call.spirv(is_signed(0) || is_signed(1) ? "ocl_s_add_sat" : "ocl_u_add_sat", call.type,
                    {sum, call.argument(2, call.type)});
}

Value* lower_dot(Call& call) {
  if (!call.type->isFloatingPointTy()) return lower_integer_dot(call);
  if (call.argument(0)->getType()->isVectorTy())
    return call.spirv("Dot", call.type, call.arguments());
  return call.builder.CreateFMul(call.argument(0, call.type), call.argument(1, call.type));
}

/// As in "vload4", "vloada_half3" or "vstore_half2_rtz".
Value* lower_vector_access(Call& call) {
  StringRef name = call.name;
  llvm::SmallVector<Value*> operands = call.arguments();
  for (const auto [mode, suffix] : llvm::enumerate(std::array{"_rte", "_rtz", "_rtp", "_rtn"}))
    if (name.consume_back(suffix)) operands.push_back(call.number(mode));
  const bool rounds = operands.size() > call.size();

  const StringRef stem = name.rtrim("0123456789");
  const bool loads = stem.starts_with("vload");
  std::string instruction = stem.str() + "n";
  unsigned count = 0;
  if (name.substr(stem.size()).getAsInteger(10, count))
    instruction = loads ? "vload_half" : "vstore_half";
  else if (loads)
    operands.push_back(call.number(count));
  if (rounds) instruction += "_r";
  if (spirv::find_opencl_syntax(instruction) == nullptr || (count == 0 && !stem.ends_with("_half")))
    return nullptr;
  return call.spirv("ocl_" + instruction, call.type, operands);
}

StringRef core_instruction(StringRef function) {
  return llvm::StringSwitch<StringRef>(function)
      .Case("isnan", "IsNan")
      .Case("isinf", "IsInf")
      .Case("isfinite", "IsFinite")
      .Case("isnormal", "IsNormal")
      .Case("signbit", "SignBitSet")
      .Case("bitfield_insert", "BitFieldInsert")
      .Case("bitfield_extract_signed", "BitFieldSExtract")
      .Case("bitfield_extract_unsigned", "BitFieldUExtract")
      .Case("bit_reverse", "BitReverse")
      .StartsWith("intel_convert_bfloat16", "ConvertFToBF16INTEL")
      .StartsWith("intel_convert_as_bfloat16", "ConvertBF16ToFINTEL")
      .Default("");
}

Value* lower_standard(Call& call) {
  std::string name = call.name.str();
  if (call.argument(0)->getType()->isIntOrIntVectorTy()) {
    const std::string with_sign = (call.is_unsigned() ? "u_" : "s_") + name;
    if (spirv::find_opencl_syntax(with_sign) != nullptr) name = with_sign;
  } else if (name == "min" || name == "max" || name == "clamp") {
    name.insert(0, "f");
  }
  if (spirv::find_opencl_syntax(name) == nullptr) return nullptr;
  return call.spirv("ocl_" + name, call.type, call.arguments());
}

} // namespace

Value* lower_numerical(Call& call) {
  StringRef name = call.name;
  if (call.size() == 0) return nullptr;
  if (name.consume_front("convert_")) return lower_conversion(call, name);
  if (name.starts_with("vload") || name.starts_with("vstore")) return lower_vector_access(call);
  if (name == "dot" || name.starts_with("dot_acc_sat") || name.starts_with("dot_4x8packed_"))
    return lower_dot(call);
  if (const StringRef instruction = core_instruction(name); !instruction.empty())
    return call.spirv(instruction, call.type, call.arguments());
  if (Value* relation = lower_relation(call)) return relation;
  return lower_standard(call);
}

} // namespace specfold::llvm_to_spirv::opencl
