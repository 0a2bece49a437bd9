// CUDA's printf misreads `*` as a precision, and does not promise the conversion F. A format with a
// star or an F is written out anew for each call, with what they stand for.

#include "codegen/nvptx/stages.hpp"
#include "support/fail.hpp"

namespace specfold::codegen::nvptx {
namespace {

using llvm::Value;

constexpr unsigned max_printf_values = 32;
/// Of a 32-bit number.
constexpr unsigned max_digits = 10;

/// Builds code that writes a string on the stack, without a branch.
class FormatWriter {
public:
  FormatWriter(Builder& builder, llvm::StringRef format) : builder_(builder) {
    const std::size_t room = format.size() + 1 + (format.count('*') * max_digits);
    llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
    start_ = end_ =
        Builder(&entry.front()).CreateAlloca(llvm::ArrayType::get(builder.getInt8Ty(), room));
  }

  void text(llvm::StringRef text) {
    if (text.empty()) return;
    builder_.CreateMemCpy(end_, {}, builder_.CreateGlobalString(text, "format", global_space), {},
                          text.size());
    end_ = builder_.CreatePtrAdd(end_, builder_.getInt64(text.size()));
  }

  /// A negative one reads as the flag '-' and a width, as C asks.
  void width(Value* number) {
    letter_if(builder_.CreateIsNeg(number), builder_.getInt8('-'));
    digits(builder_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, number, builder_.getFalse()));
  }

  /// A negative one counts as none.
  void precision(Value* number) {
    Value* before = end_;
    letter(builder_.getInt8('.'));
    digits(number);
    end_ = builder_.CreateSelect(builder_.CreateIsNeg(number), before, end_);
  }

  /// F differs from f only in its INF and NAN, which E prints too.
  void capital_f(Value* number) {
    letter(builder_.CreateSelect(builder_.createIsFPClass(number, llvm::fcFinite),
                                 builder_.getInt8('f'), builder_.getInt8('E')));
  }

  Value* finish() {
    letter(builder_.getInt8(0));
    return start_;
  }

private:
  void letter(Value* letter) { letter_if(builder_.getTrue(), letter); }

  void letter_if(Value* condition, Value* letter) {
    builder_.CreateStore(letter, end_);
    end_ = builder_.CreatePtrAdd(end_, builder_.CreateZExt(condition, builder_.getInt64Ty()));
  }

  /// None for zero, which means the same to printf.
  void digits(Value* number) {
    for (unsigned unit = 1'000'000'000; unit != 0; unit /= 10) {
      Value* leading = builder_.CreateUDiv(number, builder_.getInt32(unit));
      Value* digit = builder_.CreateTrunc(builder_.CreateURem(leading, builder_.getInt32(10)),
                                          builder_.getInt8Ty());
      letter_if(builder_.CreateIsNotNull(leading), builder_.CreateOr(digit, '0'));
    }
  }

  Builder& builder_;
  Value* start_;
  Value* end_;
};

struct Message {
  Value* format;
  llvm::SmallVector<Value*> values;
};

/// A place in a format that is filled in for each call.
struct Gap {
  enum class Kind : std::uint8_t { width, precision, capital_f };

  Kind kind;
  std::size_t start;
  std::size_t end;
  Value* value;
};

/// Takes the values of stars out of `values`.
llvm::SmallVector<Gap> find_gaps(llvm::StringRef format, llvm::SmallVectorImpl<Value*>& values) {
  llvm::SmallVector<Gap> gaps;
  std::size_t next = 0;
  bool in_specifier = false;
  for (const auto [at, letter] : llvm::enumerate(format)) {
    if (letter == '%') in_specifier = !in_specifier;
    if (letter == '%' || !in_specifier || next == values.size()) continue;
    if (letter == '*' && values[next]->getType()->isIntegerTy(32)) {
      gaps.push_back(format[at - 1] == '.' ? Gap{Gap::Kind::precision, at - 1, at + 1, values[next]}
                                           : Gap{Gap::Kind::width, at, at + 1, values[next]});
      values.erase(values.begin() + static_cast<std::ptrdiff_t>(next));
    } else if (!llvm::StringRef("-+ #.0123456789hl").contains(letter)) {
      if (letter == 'F' && values[next]->getType()->isDoubleTy())
        gaps.push_back({Gap::Kind::capital_f, at, at + 1, values[next]});
      in_specifier = false;
      ++next;
    }
  }
  return gaps;
}

Message suit_to_cuda(Builder& builder, const llvm::CallInst& call) {
  Message message{call.getArgOperand(0), llvm::SmallVector<Value*>(llvm::drop_begin(call.args()))};
  llvm::StringRef format;
  if (!llvm::getConstantStringInfo(message.format, format)) return message;
  const llvm::SmallVector<Gap> gaps = find_gaps(format, message.values);
  if (gaps.empty()) return message;

  FormatWriter writer(builder, format);
  std::size_t written = 0;
  for (const Gap& gap : gaps) {
    writer.text(format.slice(written, gap.start));
    written = gap.end;
    switch (gap.kind) {
    case Gap::Kind::width: writer.width(gap.value); break;
    case Gap::Kind::precision: writer.precision(gap.value); break;
    case Gap::Kind::capital_f: writer.capital_f(gap.value); break;
    }
  }
  writer.text(format.substr(written));
  message.format = writer.finish();
  return message;
}

/// A struct on the stack, as `vprintf` takes them.
Value* pack(Builder& builder, llvm::ArrayRef<Value*> values) {
  if (values.empty()) return llvm::ConstantPointerNull::get(builder.getPtrTy());
  llvm::SmallVector<llvm::Type*> types;
  for (Value* value : values)
    types.push_back(value->getType()->isPointerTy() ? builder.getPtrTy() : value->getType());
  auto* record = llvm::StructType::get(builder.getContext(), types);
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  Value* buffer = Builder(&entry.front()).CreateAlloca(record);
  for (const auto [index, value] : llvm::enumerate(values))
    builder.CreateStore(to_generic(builder, value), builder.CreateStructGEP(record, buffer, index));
  return buffer;
}

} // namespace

bool lower_printf(llvm::Function& kernel) {
  const auto calls = find_calls(kernel, Builtin::printf);
  for (llvm::CallInst* call : calls) {
    Builder builder(call);
    const Message message = suit_to_cuda(builder, *call);
    if (message.values.size() > max_printf_values)
      fail(errc::kernel_not_supported, "CUDA's printf takes at most {} values, not {}",
           max_printf_values, message.values.size());
    const llvm::FunctionCallee vprintf = kernel.getParent()->getOrInsertFunction(
        "vprintf", builder.getInt32Ty(), builder.getPtrTy(), builder.getPtrTy());
    Value* count = builder.CreateCall(
        vprintf, {to_generic(builder, message.format), pack(builder, message.values)});
    // OpenCL's printf gives 0 or -1.
    replace(*call, builder.CreateAShr(count, 31));
  }
  return !calls.empty();
}

} // namespace specfold::codegen::nvptx
