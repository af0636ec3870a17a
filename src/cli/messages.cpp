#include "cli/messages.hpp"

#include <cwchar>
#include <cwctype>

namespace rangeholder::cli {

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t character = 0;
    std::size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    const bool decoded = length > 0 && length <= text.size();
    if (!decoded) length = 1;
    shown += decoded && std::iswprint(character) != 0 ? text.substr(0, length) : "?";
    text.remove_prefix(length);
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest_quotation = 40;
  return quoted_name(text.substr(0, longest_quotation));
}

std::string quoted_name(std::string_view name) {
  constexpr std::size_t longest_name = 255;
  return "'" + printable(name.substr(0, longest_name)) + "'";
}

}  // namespace rangeholder::cli
