#include "frontend/opencl_c/clang/source_limits.hpp"

#include "frontend/opencl_c/clang/guard.hpp"

#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Preprocessor.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace specfold::embedded_clang {
namespace {

namespace tok = clang::tok;

constexpr unsigned max_tokens = 4'000'000;
constexpr unsigned max_expansions = 4'000'000;
constexpr unsigned max_includes = 100'000;
constexpr unsigned max_operators = 50'000;
/// Each name is sought in every enclosing scope, so the time grows with the square of this.
constexpr unsigned max_statement_depth = 4000;
/// A small part of the stack, since later stages take more of it for each level than the parser.
constexpr std::size_t max_parser_stack = std::size_t{24} << 20;

/// Bounds the depth of the syntax tree from its tokens. The parser reads `a + b + c` in a loop, but
/// all that comes after it recurses.
class TreeDepth {
public:
  /// Gives the bound for the expression that `token` is in.
  unsigned add(const clang::Token& token) {
    const bool is_word = token.getIdentifierInfo() != nullptr || token.isLiteral();
    if (token.is(tok::semi) || (token.is(tok::comma) && levels_.back().is_list) ||
        (previous_ == tok::r_brace && is_word))
      levels_.back().start_expression();
    else if (token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace))
      close();
    else if (!is_word)
      ++levels_.back().operators;

    if (token.isOneOf(tok::l_paren, tok::l_square, tok::l_brace))
      levels_.push_back({.is_list = token.is(tok::l_brace) &&
                                    (previous_ == tok::equal ||
                                     (levels_.back().is_list &&
                                      (previous_ == tok::comma || previous_ == tok::l_brace)))});
    previous_ = token.getKind();
    return levels_.back().depth();
  }

private:
  /// Between a pair of brackets.
  struct Level {
    bool is_list = false; ///< Of initializers, where a comma is no operator.
    unsigned operators = 0;
    unsigned deepest_operand = 0;
    unsigned deepest_expression = 0;

    unsigned depth() const { return std::max(operators + deepest_operand, deepest_expression); }
    void start_expression() { *this = {.is_list = is_list, .deepest_expression = depth()}; }
  };

  void close() {
    if (levels_.size() == 1) return;
    const unsigned inner = levels_.back().depth();
    levels_.pop_back();
    levels_.back().deepest_operand = std::max(levels_.back().deepest_operand, inner);
  }

  std::vector<Level> levels_{1};
  tok::TokenKind previous_ = tok::unknown;
};

/// Counts the statements that enclose a token. Each `if` of an `else if` chain is one.
class StatementDepth {
public:
  unsigned add(const clang::Token& token) {
    if (std::exchange(may_have_ended_, token.isOneOf(tok::semi, tok::r_brace)) &&
        token.isNot(tok::kw_else))
      depth_ = at_brackets_.back();
    if (token.isOneOf(tok::kw_if, tok::kw_for, tok::kw_while, tok::kw_do, tok::kw_switch)) {
      ++depth_;
    } else if (token.isOneOf(tok::l_paren, tok::l_brace)) {
      at_brackets_.push_back(depth_);
    } else if (token.isOneOf(tok::r_paren, tok::r_brace) && at_brackets_.size() > 1) {
      depth_ = at_brackets_.back();
      at_brackets_.pop_back();
    }
    return depth_;
  }

private:
  std::vector<unsigned> at_brackets_{0U};
  unsigned depth_ = 0;
  bool may_have_ended_ = false;
};

class SourceLimits final : public clang::PPCallbacks {
public:
  explicit SourceLimits(clang::Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

  void watch(clang::Token& token) {
    if (std::exchange(tokens_, preprocessor_.getTokenCount()) == preprocessor_.getTokenCount())
      return watch_preprocessor(token);
    if (!is_cut_off_) is_cut_off_ = refuses(token);
    if (!is_cut_off_) return;
    // At the end of the file the parser returns, and all that it built is freed.
    const clang::SourceLocation location = token.getLocation();
    token.startToken();
    token.setKind(tok::eof);
    token.setLocation(location);
  }

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& /*definition*/,
                    clang::SourceRange /*range*/, const clang::MacroArgs* /*arguments*/) override {
    if (++expansions_ > max_expansions)
      stop(name.getLocation(), "the source is too large: it expands over 4,000,000 macros");
  }

  void FileChanged(clang::SourceLocation location, FileChangeReason reason,
                   clang::SrcMgr::CharacteristicKind /*kind*/, clang::FileID /*from*/) override {
    if (reason == EnterFile && ++includes_ > max_includes)
      stop(location, "the source is too large: it includes over 100,000 files");
  }

private:
  bool refuses(const clang::Token& token) {
    const char* problem = nullptr;
    if (tokens_ > max_tokens)
      problem = "the source is too large: it expands to over 4,000,000 tokens";
    else if (stack_in_use() > max_parser_stack)
      problem = "the source is nested too deeply";
    else if (statements_.add(token) > max_statement_depth)
      problem = "the source is nested too deeply: over 4,000 statements enclose this one";
    else if (!token.isAnnotation() && depth_.add(token) > max_operators)
      problem = "the source is nested too deeply: an expression chains over 50,000 operators";
    if (problem != nullptr) report(token.getLocation(), problem);
    return problem != nullptr;
  }

  /// For the tokens of directives and of macros' arguments.
  void watch_preprocessor(const clang::Token& token) {
    if (stack_in_use() > 2 * max_parser_stack)
      stop(token.getLocation(), "the source is nested too deeply");
    if (++hidden_tokens_ > 8 * max_tokens)
      stop(token.getLocation(),
           "the source is too large: its macros handle over 32,000,000 tokens");
    const llvm::StringRef word =
        token.is(tok::identifier) ? token.getIdentifierInfo()->getName() : llvm::StringRef();
    if (std::exchange(follows_clang_, word == "clang") && (word == "__debug" || word == "module"))
      stop(token.getLocation(), "this pragma is not part of OpenCL C");
  }

  void report(clang::SourceLocation location, const char* problem) {
    clang::DiagnosticsEngine& diagnostics = preprocessor_.getDiagnostics();
    diagnostics.Report(location, diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Fatal, "%0"))
        << problem;
  }

  /// The preprocessor has no way to be told to return.
  [[noreturn]] void stop(clang::SourceLocation location, const char* problem) {
    report(location, problem);
    abandon("");
  }

  clang::Preprocessor& preprocessor_;
  TreeDepth depth_;
  StatementDepth statements_;
  unsigned tokens_ = 0;
  unsigned hidden_tokens_ = 0;
  unsigned expansions_ = 0;
  unsigned includes_ = 0;
  bool follows_clang_ = false;
  bool is_cut_off_ = false;
};

} // namespace

void enforce_source_limits(clang::Preprocessor& preprocessor) {
  auto limits = std::make_unique<SourceLimits>(preprocessor);
  preprocessor.setPreprocessToken(true);
  preprocessor.setTokenWatcher([limits = limits.get()](const clang::Token& token) {
    limits->watch(const_cast<clang::Token&>(token)); // It is the one that `Lex` is filling in.
  });
  preprocessor.addPPCallbacks(std::move(limits));
}

} // namespace specfold::embedded_clang
