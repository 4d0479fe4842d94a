#include "host/config/pattern.h"

#include <fmt/core.h>

// std::regex recurses for each character, so a long value would overflow the stack.
#include <boost/regex.hpp>

#include "host/base/text.h"

namespace davit::config {

base::Result<bool> MatchesPattern(const std::string& pattern, std::string_view text) {
  boost::regex expression;
  expression.imbue(std::locale::classic());  // A plugin may have changed the global one.
  // ^ and $ mean the ends of the text and not of a line, and a dot matches no line break.
  expression.assign(pattern, boost::regex::ECMAScript | boost::regex::no_mod_m |
                                 boost::regex::no_mod_s | boost::regex::no_except);
  if (expression.status() != 0) {
    return base::Invalid(fmt::format("{} is not a regular expression", base::Quote(pattern)));
  }
  try {
    return boost::regex_search(text.begin(), text.end(), expression);
  } catch (const std::runtime_error&) {
    return base::Error{base::ErrorKind::kTooLarge,
                       "too long to be checked against the pattern " + base::Printable(pattern)};
  }
}

}  // namespace davit::config
