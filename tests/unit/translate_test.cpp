#include "spirv/grammar.hpp"
#include "spirv/text.hpp"
#include "spirv_to_llvm/limits.hpp"
#include "spirv_to_llvm/translate.hpp"
#include "support/files.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/JSON.h>
#include <specfold/error.hpp>

namespace specfold::spirv_to_llvm {
namespace {

using testing::HasSubstr;
using testing::Not;

struct KernelText {
  std::string body;
  std::string declarations;
  std::string decorations;
  std::string functions;

  spirv::Module assemble() const {
    return spirv::assemble(fmt::format(R"(
      OpCapability Kernel
      OpCapability Addresses
      %std = OpExtInstImport "OpenCL.std"
      OpMemoryModel Physical64 OpenCL
      OpEntryPoint Kernel %kernel "kernel"
      {}
      %void = OpTypeVoid
      %bool = OpTypeBool
      %int = OpTypeInt 32 0
      %float = OpTypeFloat 32
      %int2 = OpTypeVector %int 2
      %pointer = OpTypePointer CrossWorkgroup %int
      %procedure = OpTypeFunction %void
      %signature = OpTypeFunction %void %pointer %int %float
      %one = OpConstant %int 1
      %two = OpConstant %int 2
      {}
      {}
      %kernel = OpFunction %void None %signature
      %p = OpFunctionParameter %pointer
      %n = OpFunctionParameter %int
      %x = OpFunctionParameter %float
      %start = OpLabel
      {}
      OpReturn
      OpFunctionEnd)",
                                       decorations, declarations, functions, body));
  }
};

std::string ir_of(const spirv::Module& module) {
  llvm::LLVMContext context;
  std::string text;
  llvm::raw_string_ostream(text) << *translate(module, context).module;
  return text;
}

std::string ir_of(const KernelText& kernel) { return ir_of(kernel.assemble()); }

/// The error's code and message.
std::string refusal_of(const KernelText& kernel) {
  try {
    return "accepted: " + ir_of(kernel);
  } catch (const Error& error) {
    return fmt::format("{}: {}", to_string(error.code()), error.what());
  }
}

auto is_build_error(const std::string& cause) {
  return testing::AllOf(testing::StartsWith("build: "), HasSubstr(cause));
}

/// Functions %f0, %f1 and so on, each of which calls the one before it `calls` times.
std::string chain_of_functions(int count, int calls) {
  std::string text;
  for (int level = 0; level < count; ++level) {
    text += fmt::format("%f{0} = OpFunction %void None %procedure\n%l{0} = OpLabel\n", level);
    for (int call = 0; call < calls && level > 0; ++call)
      text += fmt::format("%c{}_{} = OpFunctionCall %void %f{}\n", level, call, level - 1);
    text += "OpReturn\nOpFunctionEnd\n";
  }
  return text;
}

TEST(Translate, KeepsWhatTheOptimizerNeeds) {
  const std::string ir = ir_of({.body = R"(%sum = OpIAdd %int %n %one
                                           %at = OpInBoundsPtrAccessChain %pointer %p %sum
                                           %square = OpFMul %float %x %x
                                           %bits = OpBitcast %int %square
                                           OpStore %at %bits Aligned 16)",
                                .decorations = R"(OpDecorate %sum NoSignedWrap
                                                  OpDecorate %square FPFastMathMode NotNaN
                                                  OpDecorate %p FuncParamAttr NoAlias)"});
  // NotNaN only leaves the result open, where `nnan` would make it poison.
  for (const char* part : {"add nsw", "inbounds", "fmul contract", "align 16", "noalias"})
    EXPECT_THAT(ir, HasSubstr(part));
}

TEST(Translate, ContractionOffForbidsFusing) {
  EXPECT_THAT(ir_of({.body = "%y = OpFMul %float %x %x\n%z = OpBitcast %int %y\nOpStore %p %z",
                     .decorations = "OpExecutionMode %kernel ContractionOff"}),
              HasSubstr("fmul float"));
}

TEST(Translate, RestrictDoesNotHideWritesFromBeforeABarrier) {
  EXPECT_THAT(ir_of({.body = "OpControlBarrier %two %two %one",
                     .decorations = "OpDecorate %p FuncParamAttr NoAlias"}),
              Not(HasSubstr("noalias")));
}

TEST(Translate, MarksTheBranchThatClosesALoop) {
  const std::string ir = ir_of({.body = R"(OpBranch %loop
                                           %loop = OpLabel
                                           %again = OpIEqual %bool %n %one
                                           OpLoopMerge %end %loop MinIterations|PartialCount 9 4
                                           OpBranchConditional %again %loop %end
                                           %end = OpLabel)"});
  EXPECT_THAT(ir, testing::ContainsRegex("br i1 .*!llvm.loop"));
  EXPECT_THAT(ir, HasSubstr(R"("llvm.loop.unroll.count", i32 4)"));
}

TEST(Translate, SkipsCodeThatAConstantSwitchesOff) {
  EXPECT_THAT(ir_of({.body = R"(OpSwitch %two %end 1 %never
                                %never = OpLabel
                                %queue = OpGetDefaultQueue %int
                                OpBranch %end
                                %end = OpLabel)"}),
              HasSubstr("ret void"));
}

TEST(Translate, RefusesIllFormedCode) {
  const std::pair<const char*, const char*> cases[] = {
      {"%r = OpIAdd %int %n %x", "is float where i32 is needed"},
      {"%r = OpFAdd %int %n %n", "must be of a float type"},
      {"%r = OpIEqual %int %n %n", "yields i1 but declares i32"},
      {"%r = OpLoad %int %n", "where a pointer is needed"},
      {"%r = OpLoad %int %p Aligned 3", "not a power of two"},
      {"%r = OpBitcast %int2 %n", "differ in size"},
      {"%r = OpCompositeExtract %int %n 0", "out of range"},
      {"%r = OpCompositeConstruct %int2 %n", "wrong number of components"},
      {"%r = OpAccessChain %pointer %p %one", "too many indices"},
      {"%r = OpSelect %int %n %n %n", "condition must be i1"},
      {"%r = OpExtInst %float %std fma %x %x %n", "is i32 where float is needed"},
      {"%r = OpAtomicLoad %int2 %p %one %one", "must be a scalar"},
      {"%r = OpIAdd %int %r %n", "definition does not reach"},
      {"%r = OpIAdd %int %int %n", "used as a value but is not one"},
      {"%r = OpUndef %n", "used as a type but is not one"},
      {"OpControlBarrier %n %two %one", "must be a constant"},
      {"OpBranch %start\n%next = OpLabel", "not a later block"},
      {"OpReturnValue %n\n%next = OpLabel", "where void is needed"},
      {"OpBranch %next\n%next = OpLabel\n%r = OpPhi %int %n %next", "no value for one of its"},
      {"%r = OpFunctionCall %void %kernel %p", "wrong number of arguments"},
      {"%r = OpFunctionCall %void %kernel %p %n %x", "recursive"},
      {R"(%c = OpIEqual %bool %n %one
          OpBranchConditional %c %left %end
          %left = OpLabel
          %r = OpIAdd %int %n %n
          OpBranch %end
          %end = OpLabel
          OpStore %p %r)",
       "does not dominate"},
  };
  for (const auto& [body, cause] : cases)
    EXPECT_THAT(refusal_of({body}), is_build_error(cause)) << body;
}

TEST(Translate, RefusesInliningThatExplodesOrRunsTooDeep) {
  EXPECT_THAT(refusal_of({.body = "%r = OpFunctionCall %void %f59",
                          .functions = chain_of_functions(60, 2)}),
              is_build_error("too large once its calls are inlined"));
  const auto with_depth = [](int depth) {
    return refusal_of({.body = fmt::format("%r = OpFunctionCall %void %f{}", depth - 2),
                       .functions = chain_of_functions(depth - 1, 1)});
  };
  EXPECT_THAT(with_depth(limits::depth), testing::StartsWith("accepted"));
  EXPECT_THAT(with_depth(limits::depth + 1), is_build_error("nested too deeply"));
}

TEST(Translate, RefusesHugeVariablesAndValues) {
  const auto with_array = [](const char* storage, const char* global, const char* body) {
    return refusal_of({body, fmt::format(R"(%length = OpConstant %int 100000000
                                            %array = OpTypeArray %int %length
                                            %address = OpTypePointer {} %array
                                            {})",
                                         storage, global)});
  };
  const char* read = "%r = OpLoad %int %v";
  EXPECT_THAT(with_array("Function", "", "%v = OpVariable %address Function"),
              is_build_error("private memory"));
  EXPECT_THAT(with_array("Workgroup", "%v = OpVariable %address Workgroup", read),
              is_build_error("local memory"));
  EXPECT_THAT(with_array("UniformConstant", "%v = OpVariable %address UniformConstant", read),
              is_build_error("constant memory"));
  EXPECT_THAT(with_array("Function", "", "%r = OpLoad %array %p"), is_build_error("too large"));
  EXPECT_THAT(with_array("Function", "%z = OpConstantNull %array",
                         "%r = OpCompositeInsert %array %one %z 5"),
              is_build_error("too large"));
}

TEST(Translate, RefusesATypeThatDoublesAtEachLevel) {
  std::string types = "%t0 = OpTypeStruct\n";
  for (int level = 1; level <= 100; ++level)
    types += fmt::format("%t{0} = OpTypeStruct %t{1} %t{1}\n", level, level - 1);
  EXPECT_THAT(refusal_of({"%r = OpLoad %t100 %p", types}), is_build_error("too many members"));
}

/// The instruction as raw words, with operands that are all `%one` or zero.
std::string probe(const spirv::Syntax& syntax) {
  std::string words = syntax.has_type ? " %int" : "";
  words += syntax.has_result ? " %probe" : "";
  for (const char letter : syntax.required) words += letter == 'i' ? " %one" : " !0";
  const auto count = std::ranges::count(words, ' ') + 1;
  return fmt::format("!{}{}\nOpNoLine", count << 16 | syntax.code, words);
}

bool is_for_kernels(const llvm::json::Object& instruction) {
  const llvm::json::Array* capabilities = instruction.getArray("capabilities");
  // Other classes are the parser's, or are met only as types and constants.
  constexpr std::array others{"Debug",        "Annotation",       "Extension",
                              "Mode-Setting", "Type-Declaration", "Constant-Creation",
                              "Function"};
  if (llvm::is_contained(others, *instruction.getString("class"))) return false;
  return capabilities == nullptr || llvm::any_of(*capabilities, [](const llvm::json::Value& value) {
           constexpr std::array starts{
               "Kernel",        "Addresses",    "Group",          "Subgroup", "Pipe",
               "DeviceEnqueue", "NamedBarrier", "LiteralSampler", "Bit",      "DotProduct",
               "AtomicFloat",   "ExpectAssume", "SplitBarrier"};
           const llvm::StringRef name = *value.getAsString();
           return !name.contains("Avc") && !name.ends_with("PartitionedNV") &&
                  llvm::any_of(starts, [&](const char* start) { return name.starts_with(start); });
         });
}

/// From the grammar that the parser's tables are made of.
llvm::json::Array instructions_in(const char* file) {
  const Bytes text = read_file(std::filesystem::path(SPIRV_GRAMMAR_DIR) / file);
  return *llvm::cantFail(llvm::json::parse(as_text(text))).getAsObject()->getArray("instructions");
}

/// A handled instruction gets as far as a complaint about its operands.
TEST(Translate, HandlesEachKernelInstructionOrListsItAsRefused) {
  const std::string page(as_text(read_file("docs/spirv-support.md")));
  const llvm::StringRef listed =
      llvm::StringRef(page).split("## Refused").second.split("\n## ").first;
  int checked = 0;
  for (const llvm::json::Value& entry : instructions_in("spirv.core.grammar.json")) {
    if (!is_for_kernels(*entry.getAsObject())) continue;
    const auto opcode = static_cast<spv::Op>(*entry.getAsObject()->getInteger("opcode"));
    const std::string name = spirv::to_string(opcode);
    const std::string outcome = refusal_of({probe(*spirv::find_syntax(opcode))});
    const bool refused =
        outcome.starts_with("kernel_not_supported") && outcome.find(name) != outcome.npos;
    EXPECT_EQ(refused, listed.contains('`' + name + '`')) << name << ": " << outcome;
    ++checked;
  }
  EXPECT_GT(checked, 250);
}

TEST(Translate, HandlesAllOfOpenClStd) {
  for (const llvm::json::Value& entry : instructions_in("extinst.opencl.std.100.grammar.json")) {
    const spirv::Syntax& syntax =
        *spirv::find_opencl_syntax(*entry.getAsObject()->getInteger("opcode"));
    std::string body = fmt::format("%r = OpExtInst %float %std {}", syntax.name);
    for (const char letter : syntax.required) body += letter == 'i' ? " %x" : " !0";
    EXPECT_THAT(refusal_of({body}),
                testing::AnyOf(testing::StartsWith("accepted"), is_build_error("ill-formed")))
        << syntax.name;
  }
}

} // namespace
} // namespace specfold::spirv_to_llvm
