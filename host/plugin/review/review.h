// The API server's AdmissionReview and ConversionReview, and the hook's side of each.
#pragma once

#include <string>
#include <vector>

#include "host/base/result.h"
#include "host/json/json_view.h"
#include "host/plugin/manifest/webhook_spec.h"

namespace davit::plugin {

// Ownership: borrows the text that it was parsed from.
struct Review {
  // The error says what is wrong, and repeats nothing of `body`.
  static base::Result<Review> Parse(std::string_view body, bool conversion);

  bool conversion = false;
  std::string uid;
  json::JsonView request;

  // Admission.
  json::JsonView object;  // null in a DELETE.
  std::string operation;
  std::string key;  // The name is empty while the server has yet to generate it.

  // Conversion.
  std::string desired_api_version;
};

struct Denial {
  std::string message;
  std::string field;
};

// How a webhook's call ended.
struct Verdict {
  std::string error;  // Empty unless the call failed.
  bool panicked = false;
  std::vector<Denial> denials;
  std::vector<std::string> warnings;
  std::string patch;                   // JSON, or empty.
  std::vector<std::string> converted;  // JSON.

  // The denials in one line.
  std::string Reasons() const;
};

// The requests of DAVIT_HOOK_WEBHOOK, for the webhook at that position.
std::string AdmissionRequest(size_t webhook, const WebhookSpec& spec, const Review& review);
std::string ConversionRequest(size_t webhook, const Review& review, json::JsonView object);

// These read its answers, and throw base::StatusError.
Verdict ReadAdmissionAnswer(const WebhookSpec& spec, const Review& review, std::string_view answer);
std::string ReadConvertedObject(const Review& review, json::JsonView object,
                                std::string_view answer);

// The body of the reply to the API server.
std::string ReviewResponse(const Review& review, const Verdict& verdict);

}  // namespace davit::plugin
