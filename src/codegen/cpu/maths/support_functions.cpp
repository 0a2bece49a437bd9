#include "codegen/cpu/compile.hpp"

#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <unordered_map>

// NOLINTNEXTLINE(readability-identifier-naming): <sleef.h> is slow to parse, and one name will do.
extern "C" float Sleef_sinf_u10(float);

namespace specfold::codegen::cpu {
namespace {

using Half = _Float16;

/// Flushes, so that a kernel's output is complete when its launch is. Gives OpenCL's 0 or -1.
int print_and_flush(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  const int written = std::vprintf(format, arguments);
  va_end(arguments);
  return std::fflush(stdout) == 0 && written >= 0 ? 0 : -1;
}

/// `lgamma` itself would write to a global variable.
template <class T> T log_gamma(T x) {
  int sign = 0;
  return static_cast<T>(lgamma_r(x, &sign));
}

template <class To, class From> To convert_number(From value) { return static_cast<To>(value); }

template <class Function> void* address_of(Function* function) {
  return reinterpret_cast<void*>(function);
}

/// Asks the copy of SLEEF that we are linked to, since the host may have loaded another.
void* find_in_sleef(const std::string& name) {
  static void* const library = [] {
    Dl_info info{};
    dladdr(address_of(Sleef_sinf_u10), &info);
    return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }();
  return dlsym(library, name.c_str());
}

} // namespace

void* find_support_function(std::string_view name) {
  if (name.starts_with("Sleef_")) return find_in_sleef(std::string(name));

#define LIBM(function, ...)                                                                        \
  {#function, address_of<double(__VA_ARGS__)>(::function)}, {                                      \
    #function "f", address_of(::function##f)                                                       \
  }
  static const std::unordered_map<std::string_view, void*> functions{
      {"printf", address_of(print_and_flush)},
      {"memcpy", address_of(std::memcpy)},
      {"memmove", address_of(std::memmove)},
      {"memset", address_of(std::memset)},
      // For arguments beyond SLEEF's reach.
      LIBM(acosh, double),
      LIBM(asinh, double),
      LIBM(cosh, double),
      LIBM(erfc, double),
      LIBM(exp, double),
      LIBM(fmod, double, double),
      LIBM(log1p, double),
      LIBM(pow, double, double),
      LIBM(remainder, double, double),
      LIBM(sinh, double),
      LIBM(tgamma, double),
      {"lgamma", address_of(log_gamma<double>)},
      {"lgammaf", address_of(log_gamma<float>)},
      // What LLVM calls where a processor lacks the instruction.
      LIBM(ceil, double),
      LIBM(floor, double),
      LIBM(fma, double, double, double),
      LIBM(fmax, double, double),
      LIBM(fmin, double, double),
      LIBM(frexp, double, int*),
      LIBM(ldexp, double, int),
      LIBM(nearbyint, double),
      LIBM(rint, double),
      LIBM(round, double),
      LIBM(roundeven, double),
      LIBM(sqrt, double),
      LIBM(trunc, double),
      {"__extendhfsf2", address_of(convert_number<float, Half>)},
      {"__extendhfdf2", address_of(convert_number<double, Half>)},
      {"__truncsfhf2", address_of(convert_number<Half, float>)},
      {"__truncdfhf2", address_of(convert_number<Half, double>)},
  };
#undef LIBM
  const auto found = functions.find(name);
  return found != functions.end() ? found->second : nullptr;
}

} // namespace specfold::codegen::cpu
