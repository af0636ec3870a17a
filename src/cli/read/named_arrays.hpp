#pragma once

// Choosing one array of a file that holds several.

#include <string>
#include <vector>

#include "cli/element_type.hpp"
#include "cli/messages.hpp"

namespace rangeholder::cli {

struct NamedArray {
  std::string name;
  std::string shape;
};

/// Such as "3 x 4 x 5".
inline std::string shape_text(const std::vector<Index>& shape) {
  if (shape.empty()) return "one value";
  std::string text;
  for (const Index extent : shape) text += (text.empty() ? "" : " x ") + std::to_string(extent);
  return text;
}

/// Says why no array was chosen, and lists them.
[[noreturn]] inline void refuse_and_list(const std::string& cause,
                                         const std::vector<NamedArray>& arrays) {
  constexpr std::size_t most_listed = 1000;  // Enough for every tensor of a large model.
  std::string text = cause + "; choose one with --key:";
  for (std::size_t i = 0; i < std::min(arrays.size(), most_listed); ++i) {
    text += "\n  " + quoted_name(arrays[i].name) + "  " + arrays[i].shape;
  }
  if (arrays.size() > most_listed) text += joined("\n  and ", arrays.size() - most_listed, " more");
  refuse(text);
}

}  // namespace rangeholder::cli
