#include "host/plugin/review/review.h"

#include <fmt/core.h>

#include <algorithm>

#include "davit/text.h"
#include "host/base/text.h"
#include "host/json/json_writer.h"
#include "host/plugin/review/json_patch.h"

namespace davit::plugin {
namespace {

using json::JsonView;
using json::JsonWriter;

const char* ApiVersionOf(bool conversion) {
  return conversion ? "apiextensions.k8s.io/v1" : "admission.k8s.io/v1";
}

const char* KindOf(bool conversion) { return conversion ? "ConversionReview" : "AdmissionReview"; }

base::Status ReadAdmission(Review& review) {
  review.operation = review.request["operation"].String();
  if (review.operation.empty()) return base::Invalid("request.operation is missing");
  review.object = review.request["object"];
  if (!review.object.is_object() && review.operation != "DELETE") {
    return base::Invalid("request.object is missing");
  }
  review.key = review.request["name"].String();
  const std::string name_space = review.request["namespace"].String();
  if (!name_space.empty()) review.key.insert(0, name_space + "/");
  return base::Ok{};
}

base::Status ReadConversion(Review& review) {
  review.desired_api_version = review.request["desiredAPIVersion"].String();
  if (review.desired_api_version.find('/') == std::string::npos) {
    return base::Invalid("request.desiredAPIVersion must be GROUP/VERSION");
  }
  const JsonView objects = review.request["objects"];
  if (!objects.is_array()) return base::Invalid("request.objects is missing");
  for (const JsonView object : objects.Elements()) {
    if (!object.is_object()) return base::Invalid("request.objects must hold objects");
  }
  return base::Ok{};
}

std::string Project(const cache::Projection& projection, JsonView object) {
  std::string kept;
  projection.Apply(object, kept);
  return kept;
}

// With fields, it has the form of the server's own validation errors, which clients can take apart.
void WriteDenial(JsonWriter& out, const Review& review, const Verdict& verdict) {
  if (std::ranges::all_of(verdict.denials, &std::string::empty, &Denial::field)) {
    out.Member("code", 403).Member("reason", "Forbidden").Member("message", verdict.Reasons());
    return;
  }
  const JsonView kind = review.request["kind"];
  const std::string name = review.request["name"].String();
  out.Member("code", 422).Member("reason", "Invalid");
  out.Member("message", fmt::format("{} \"{}\" is invalid: {}", kind["kind"].String(), name,
                                    verdict.Reasons()));
  out.Key("details").BeginObject().Member("name", name);
  out.Member("group", kind["group"].String()).Member("kind", kind["kind"].String());
  out.Key("causes").BeginArray();
  for (const auto& [message, field] : verdict.denials) {
    out.BeginObject().Member("reason", "FieldValueInvalid").Member("message", message);
    out.Member("field", field).EndObject();
  }
  out.EndArray().EndObject();
}

void WriteAdmission(JsonWriter& out, const Review& review, const Verdict& verdict) {
  const bool allowed = verdict.error.empty() && verdict.denials.empty();
  out.Member("allowed", allowed);
  if (!verdict.warnings.empty()) {
    // The server drops a warning that has a control character.
    out.Key("warnings").BeginArray();
    for (const std::string& warning : verdict.warnings) out.Value(base::Printable(warning));
    out.EndArray();
  }
  if (allowed) {
    if (verdict.patch.empty()) return;
    out.Member("patchType", "JSONPatch").Member("patch", Base64Encode(verdict.patch));
    return;
  }
  out.Key("status").BeginObject().Member("status", "Failure");
  if (verdict.error.empty()) {
    WriteDenial(out, review, verdict);
  } else {
    out.Member("code", 500).Member("reason", "InternalError").Member("message", verdict.error);
  }
  out.EndObject();
}

void WriteConversion(JsonWriter& out, const Verdict& verdict) {
  out.Key("result").BeginObject();
  if (!verdict.error.empty()) {
    out.Member("status", "Failure").Member("message", verdict.error).EndObject();
    return;
  }
  out.Member("status", "Success").EndObject().Key("convertedObjects").BeginArray();
  for (const std::string& object : verdict.converted) out.Raw(object);
  out.EndArray();
}

}  // namespace

base::Result<Review> Review::Parse(std::string_view body, bool conversion) {
  const auto root = JsonView::Parse(body);
  if (!root) return base::Invalid("the body is not JSON: " + root.error().message);
  if (!(*root)["kind"].IsString(KindOf(conversion)) ||
      !(*root)["apiVersion"].IsString(ApiVersionOf(conversion))) {
    return base::Invalid(
        fmt::format("the body is no {} of {}", KindOf(conversion), ApiVersionOf(conversion)));
  }
  Review review{.conversion = conversion, .request = (*root)["request"]};
  review.uid = review.request["uid"].String();
  if (review.uid.empty()) return base::Invalid("request.uid is missing");
  const base::Status read = conversion ? ReadConversion(review) : ReadAdmission(review);
  if (!read) return read.error();
  return review;
}

std::string Verdict::Reasons() const {
  std::vector<std::string> reasons;
  reasons.reserve(denials.size());
  for (const auto& [message, field] : denials) {
    reasons.push_back(field.empty() ? message : fmt::format("{}: {}", field, message));
  }
  return base::Join(reasons, "; ");
}

std::string AdmissionRequest(size_t webhook, const WebhookSpec& spec, const Review& review) {
  JsonWriter out;
  out.BeginObject().Member("webhook", webhook).Key("request");
  if (!spec.projection) return out.Value(review.request).EndObject().Take();
  out.BeginObject();
  for (const auto& [name, value] : review.request.Members()) {
    const bool cut = value.is_object() && (name.IsString("object") || name.IsString("oldObject"));
    out.Key(name.String()).Raw(cut ? Project(*spec.projection, value) : std::string(value.text()));
  }
  return out.EndObject().EndObject().Take();
}

std::string ConversionRequest(size_t webhook, const Review& review, JsonView object) {
  const std::string& desired = review.desired_api_version;
  JsonWriter out;
  out.BeginObject().Member("webhook", webhook).Member("object", object);
  return out.Member("version", desired.substr(desired.find('/') + 1)).EndObject().Take();
}

Verdict ReadAdmissionAnswer(const WebhookSpec& spec, const Review& review,
                            std::string_view answer) {
  const Payload payload = Payload::Parse(answer);
  // A misspelt "denials" must not admit.
  payload.AllowOnly({"denials", "warnings", "object", "base"});
  Verdict verdict{.warnings = payload.Texts("warnings")};
  for (const Payload& denial : payload.Objects("denials")) {
    verdict.denials.push_back({denial.RequiredText("message"), denial.Text("field")});
  }
  if (!payload.Has("object") || !verdict.denials.empty()) return verdict;
  if (spec.type != WebhookType::kMutating) payload.Fail("object", "is only for a mutating webhook");
  if (!review.object.is_object()) payload.Fail("object", "cannot be changed in a DELETE");
  std::string projected;
  JsonView before = payload.Typed("base", json::JsonType::kObject);
  if (!before.exists()) {
    if (spec.projection) projected = Project(*spec.projection, review.object);
    before = spec.projection ? JsonView::Trusted(projected) : review.object;
  }
  verdict.patch =
      DeriveJsonPatch(review.object, before, payload.Typed("object", json::JsonType::kObject));
  return verdict;
}

std::string ReadConvertedObject(const Review& review, JsonView object, std::string_view answer) {
  const Payload payload = Payload::Parse(answer);
  const JsonView converted = payload.Typed("object", json::JsonType::kObject);
  if (!converted.exists()) payload.Fail("object", "is required");
  JsonWriter out;
  out.BeginObject().Member("apiVersion", review.desired_api_version).Member("kind", object["kind"]);
  if (!converted["metadata"].exists()) out.Member("metadata", object["metadata"]);
  for (const auto& [name, value] : converted.Members()) {
    if (!name.IsString("apiVersion") && !name.IsString("kind")) out.Member(name.String(), value);
  }
  return out.EndObject().Take();
}

std::string ReviewResponse(const Review& review, const Verdict& verdict) {
  JsonWriter out;
  out.BeginObject().Member("apiVersion", ApiVersionOf(review.conversion));
  out.Member("kind", KindOf(review.conversion));
  out.Key("response").BeginObject().Member("uid", review.uid);
  if (review.conversion) {
    WriteConversion(out, verdict);
  } else {
    WriteAdmission(out, review, verdict);
  }
  return out.EndObject().EndObject().Take();
}

}  // namespace davit::plugin
