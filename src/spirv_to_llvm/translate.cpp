#include "spirv_to_llvm/translate.hpp"

#include "spirv/pieces.hpp"
#include "spirv_to_llvm/debug_info.hpp"
#include "spirv_to_llvm/families.hpp"
#include "spirv_to_llvm/limits.hpp"
#include "support/fail.hpp"

#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace specfold::spirv_to_llvm {
namespace {

constexpr llvm::StringLiteral spir64_layout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-"
                                              "v192:256-v256:256-v512:512-v1024:1024-G1";

void apply_modes(Reader& reader, const spirv::EntryPoint& entry, Translation& translation) {
  using Mode = spv::ExecutionMode;
  constexpr auto fp_fast_math_default = static_cast<Mode>(6028);
  for (const spirv::ExecutionMode& mode : entry.modes) {
    // The newer mode lists what is allowed, and taking it to allow nothing is always right.
    if (mode.kind == Mode::ContractionOff || mode.kind == fp_fast_math_default)
      reader.contracts = false;
    if (mode.kind == Mode::SubgroupSize && !mode.operands.empty())
      translation.required_sub_group_size = mode.operands.front();
  }
}

llvm::Function* declare_kernel(Reader& reader, const spirv::Function& source) {
  llvm::SmallVector<Type*> types;
  for (const Instruction& parameter : source.parameters) {
    Type* type = reader.types[parameter.type];
    if (type->isVoidTy() || reader.types.elements(type) > limits::value_elements)
      fail(errc::build, "parameter {} is void or too large", types.size());
    types.push_back(type->isAggregateType() ? reader.builder.getPtrTy() : type);
  }
  for (const spirv::BoundImage& image : reader.bindings.images)
    types[image.parameter] = reader.builder.getPtrTy(global_space);
  auto* kernel = llvm::Function::Create(
      llvm::FunctionType::get(reader.builder.getVoidTy(), types, /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, "kernel", reader.target);
  kernel->setDoesNotThrow();
  kernel->setConvergent();
  return kernel;
}

Value* receive(Reader& reader, const Instruction& parameter, llvm::Argument& argument) {
  Type* type = reader.types[parameter.type];
  const bool is_pointer = type->isPointerTy() && type->getPointerAddressSpace() == private_space;
  if (!is_pointer && !type->isAggregateType()) return &argument;

  Type* contents = is_pointer ? reader.types.pointee(parameter.type) : type;
  llvm::LLVMContext& context = argument.getContext();
  const llvm::Align alignment = reader.alignment(contents, parameter.result);
  argument.addAttr(llvm::Attribute::getWithByValType(context, contents));
  argument.addAttr(llvm::Attribute::getWithAlignment(context, alignment));
  if (is_pointer) return &argument;
  return reader.builder.CreateAlignedLoad(contents, &argument, alignment);
}

void find_whole_range(Reader& reader, const spirv::Function& source, llvm::Function& kernel) {
  Type* extents = llvm::FixedVectorType::get(reader.builder.getInt64Ty(), 3);
  for (const auto& [parameter, argument] : llvm::zip_equal(source.parameters, kernel.args())) {
    const auto* mark = reader.module.find_decoration(parameter.result, spv::Decoration::BuiltIn);
    if (mark == nullptr || mark->operands.empty() || argument.getType() != extents) continue;
    const auto which = static_cast<spv::BuiltIn>(mark->operands.front());
    if (llvm::is_contained(spirv::piece_parameters, which)) reader.whole_range[which] = &argument;
  }
  if (reader.whole_range.size() != spirv::piece_parameters.size()) reader.whole_range.clear();
}

/// LLVM's `noalias` also rules out the other work-items' writes, which `restrict` does not.
void mark_restricted(const Reader& reader, const spirv::Function& source, llvm::Function& kernel) {
  if (reader.synchronizes) return;
  for (const auto& [parameter, argument] : llvm::zip_equal(source.parameters, kernel.args()))
    if (argument.getType()->isPointerTy() &&
        (has_attribute(reader.module, parameter.result, spv::FunctionParameterAttribute::NoAlias) ||
         reader.module.find_decoration(parameter.result, spv::Decoration::Restrict) != nullptr))
      argument.addAttr(llvm::Attribute::NoAlias);
}

/// Types have been checked by now. This finds the rest, such as a use that its definition does not
/// dominate.
void verify_structure(const llvm::Function& kernel) {
  std::string report;
  llvm::raw_string_ostream stream(report);
  if (llvm::verifyFunction(kernel, &stream))
    fail(errc::build, "its code is ill-formed: {}", report.substr(0, report.find('\n')));
}

/// Reading a built-in variable asks for all three dimensions, of which most kernels use one.
void remove_unused(llvm::Function& kernel) {
  llvm::EliminateUnreachableBlocks(kernel);
  for (llvm::BasicBlock& block : llvm::reverse(kernel))
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(block)))
      if (llvm::isInstructionTriviallyDead(&instruction)) instruction.eraseFromParent();
  for (llvm::Function& function : llvm::make_early_inc_range(*kernel.getParent()))
    if (function.isDeclaration() && function.use_empty()) function.eraseFromParent();
}

} // namespace

Translation translate(const spirv::Module& module, llvm::LLVMContext& context) {
  if (module.entry_points().size() != 1) fail(errc::internal, "translation needs a lone kernel");
  const spirv::EntryPoint& entry = module.entry_points().front();
  const spirv::Function& source = module.function(entry.function);

  Translation translation{.module = std::make_unique<llvm::Module>("kernel", context)};
  translation.module->setDataLayout(spir64_layout);
  Reader reader(module, *translation.module);
  std::optional<DebugInfo> debug;
  if (spirv::detail_of(module) != Detail::none) reader.debug = &debug.emplace(reader, entry.name);
  apply_modes(reader, entry, translation);
  llvm::Function& kernel = *(translation.kernel = declare_kernel(reader, source));

  reader.begin(kernel);
  llvm::SmallVector<Value*> arguments;
  for (const auto& [parameter, argument] : llvm::zip_equal(source.parameters, kernel.args()))
    arguments.push_back(receive(reader, parameter, argument));
  receive_images(reader, arguments);
  find_whole_range(reader, source, kernel);
  initialize_local_variables(reader);
  inline_function(reader, source, arguments);
  reader.builder.CreateRetVoid();
  reader.finish();
  if (debug) debug->finish();

  mark_restricted(reader, source, kernel);
  verify_structure(kernel);
  remove_unused(kernel);
  return translation;
}

} // namespace specfold::spirv_to_llvm
