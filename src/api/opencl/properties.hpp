#pragma once

#include "api/opencl/error.hpp"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <vector>

namespace specfold::icd {

/// Pairs of a name and a value, up to a zero.
template <class Word> class Properties {
public:
  Properties() = default;

  /// Refuses, with `code`, a name that is not `known` or that comes twice.
  Properties(const Word* list, std::initializer_list<Word> known, cl_int code) {
    if (list == nullptr) return;
    for (; *list != 0; list += 2) {
      require(std::ranges::count(known, *list) != 0, code, "the property {:#x} is unknown", *list);
      require(!find(*list), code, "the property {:#x} is given twice", *list);
      words_.insert(words_.end(), list, list + 2);
    }
    words_.push_back(0);
  }

  std::optional<Word> find(Word name) const {
    for (std::size_t at = 0; at + 1 < words_.size(); at += 2)
      if (words_[at] == name) return words_[at + 1];
    return std::nullopt;
  }

  /// As they were given; empty for NULL.
  const std::vector<Word>& words() const { return words_; }

private:
  std::vector<Word> words_;
};

} // namespace specfold::icd
