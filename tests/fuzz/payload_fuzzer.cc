// Reads each member of an operation's payload in every way that an operation may.
#include <algorithm>
#include <optional>
#include <string>

#include "host/kube/patch_body.h"
#include "host/kube/resource.h"
#include "host/plugin/abi/payload.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

using json::JsonView;
using plugin::Payload;

// Nothing if `read` refuses.
template <typename Read>
auto Attempt(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const base::StatusError& error) {
    const std::string reply = plugin::MessagePayload(error.what());
    Require(static_cast<bool>(JsonView::Parse(reply)), "a refusal reaches the plugin as JSON");
    return std::nullopt;
  }
}

void CheckScalar(const Payload& payload, const std::string& name) {
  if (const auto segment = Attempt([&] { return payload.RequiredSegment(name); })) {
    const std::string target = kube::Target({"", "v1", "pods"}, "", *segment).str();
    Require(std::ranges::count(target, '/') == 4 && !target.ends_with("/..") &&
                target.find_first_of("?# ") == std::string::npos && !HasControlCharacter(target),
            "a name is one step of a URL's path");
  }
  if (const auto position = Attempt([&] { return payload.Position(name, 3); })) {
    Require(*position < 3, "a position is within its list");
  }
  if (const auto time = Attempt([&] { return payload.Milliseconds(name).value(); })) {
    Require(time->count() >= 0, "a long time does not wrap around");
  }
}

void CheckArray(const Payload& payload, const std::string& name) {
  size_t size = 0;
  for ([[maybe_unused]] const JsonView element : payload.Raw(name).Elements()) ++size;
  for (const auto read : {Attempt([&] { return payload.Texts(name).size(); }),
                          Attempt([&] { return payload.TextLists(name).size(); }),
                          Attempt([&] { return payload.Objects(name).size(); })}) {
    Require(!read || read == size, "an array is read whole or refused");
  }
}

void CheckBodies(JsonView value) {
  const std::string patch = kube::JsonPatchBody(value);
  const auto parsed = JsonView::Parse(patch);
  Require(static_cast<bool>(parsed), "a JSON patch stays JSON");
  Require(kube::JsonPatchBody(*parsed) == patch, "a JSON patch has one spelling");

  std::string apply = kube::ApplyBody(value);
  for (size_t at = 0; (at = apply.find(kube::kExplicitKey, at)) != std::string::npos;) {
    apply.erase(at, kube::kExplicitKey.size());
  }
  const auto applied = JsonView::Parse(apply);
  Require(applied && kube::JsonPatchBody(*applied) == patch, "an apply keeps its meaning");
}

}  // namespace

void Fuzz(std::string_view input) {
  const auto payload = Attempt([&] { return Payload::Parse(input); });
  const auto view = JsonView::Parse(input);
  Require(payload.has_value() == (input.empty() || (view && view->is_object())),
          "a payload is empty or a JSON object");
  if (!payload || input.empty()) return;
  for (const json::JsonMember& member : payload->members()) {
    const std::string name = member.name.String();
    Require(payload->Has(name), "a member is found by its name");
    if (payload->Raw(name).is_array()) {
      CheckArray(*payload, name);
    } else {
      CheckScalar(*payload, name);
    }
  }
  CheckBodies(*view);
}

}  // namespace davit::test
