#pragma once

// Refusing bad input, and quoting a file's text safely.

#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace rangeholder::cli {

/// The user's file or request is at fault: exit status 2.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Parts>
std::string joined(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw BadInput(joined(parts...));
}

/// The text with a question mark for each character that a terminal would not simply show.
std::string printable(std::string_view text);

/// The start of some text from a file, printable and in quotes.
std::string in_quotes(std::string_view text);

/// The same for the name of an array, which is shown at a length that a user could type.
std::string quoted_name(std::string_view name);

}  // namespace rangeholder::cli
