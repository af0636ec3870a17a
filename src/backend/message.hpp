#pragma once

#include <sstream>
#include <string>

namespace rangeholder::detail {

/// "rangeholder::<call>: <parts>", the text of every exception.
template <class... Parts>
std::string message(const char* call, const Parts&... parts) {
  std::ostringstream text;
  text << "rangeholder::" << call << ": ";
  (text << ... << parts);
  return text.str();
}

}  // namespace rangeholder::detail
