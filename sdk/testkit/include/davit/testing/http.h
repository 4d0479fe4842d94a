#pragma once

#include <string>

namespace davit::testing {

struct HttpReply {
  int status = 0;    // 0 if none arrived.
  std::string body;  // Or the reason why none arrived.
};

HttpReply HttpGet(const std::string& url);
HttpReply HttpPost(const std::string& url, const std::string& body);

}  // namespace davit::testing
