#include "frontend/opencl_c/clang/constant_divisions.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclGroup.h>
#include <clang/AST/Expr.h>

namespace specfold::embedded_clang {
namespace {

bool has_open_quotient(const clang::BinaryOperator& operation, const clang::ASTContext& context) {
  if ((operation.getOpcode() != clang::BO_Div && operation.getOpcode() != clang::BO_Rem) ||
      operation.isInstantiationDependent() || !operation.getType()->isIntegerType())
    return false;
  clang::Expr::EvalResult dividend;
  clang::Expr::EvalResult divisor;
  if (!operation.getRHS()->EvaluateAsInt(divisor, context)) return false;
  const llvm::APSInt& number = divisor.Val.getInt();
  return number.isZero() || (number.isSigned() && number.isAllOnes() &&
                             operation.getLHS()->EvaluateAsInt(dividend, context) &&
                             dividend.Val.getInt().isMinSignedValue());
}

class ConstantDivisionGuard final : public clang::ASTConsumer {
public:
  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    for (const clang::Decl* declaration : group)
      if (clang::Stmt* body = declaration->getBody()) guard(*body, declaration->getASTContext());
    return true;
  }

private:
  static void guard(clang::Stmt& body, const clang::ASTContext& context) {
    std::vector<clang::Stmt*> nodes{&body};
    for (std::size_t next = 0; next < nodes.size(); ++next)
      for (clang::Stmt* child : nodes[next]->children())
        if (child != nullptr) nodes.push_back(child);

    // Operands come first, so that they have values by then.
    for (clang::Stmt* node : llvm::reverse(nodes))
      if (auto* division = llvm::dyn_cast<clang::BinaryOperator>(node);
          division != nullptr && has_open_quotient(*division, context)) {
        const clang::QualType type = division->getType();
        division->setRHS(clang::IntegerLiteral::Create(
            context, llvm::APInt(context.getIntWidth(type), 1), type, division->getOperatorLoc()));
      }
  }
};

} // namespace

std::unique_ptr<clang::ASTConsumer> make_constant_division_guard() {
  return std::make_unique<ConstantDivisionGuard>();
}

} // namespace specfold::embedded_clang
