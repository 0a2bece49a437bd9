// The compiled part of fmt, whose shared library needs a libstdc++ as new as the one that built it.

#include <fmt/format-inl.h>

namespace fmt::detail {

template auto thousands_sep_impl(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl(locale_ref) -> char;

} // namespace fmt::detail
