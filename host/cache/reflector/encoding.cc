#include "host/cache/reflector/encoding.h"

#include "host/base/text.h"
#include "host/protobuf/coverage.h"

namespace davit::cache {

std::optional<protobuf::ObjectDecoder> Encoding::Choose(const Projection& projection,
                                                        const std::stop_token& cancel) {
  if (table_ == nullptr) return std::nullopt;
  if (const base::MutexLock lock(mutex_); json_only_) return std::nullopt;
  const protobuf::Message* const kind = table_->Find(informer_.key().resource);
  if (kind == nullptr) return UseJson("it is no built-in kind that the host knows");
  if (const auto path = protobuf::FindUnknownPath(*kind, projection.fields())) {
    return UseJson("the host's table has no field " + base::Join(*path, "."));
  }
  const std::optional<bool> old = protobuf::DependsOnVersion(*kind, projection.fields())
                                      ? IsServerOld(cancel)
                                      : std::optional(false);
  if (!old) return std::nullopt;
  informer_.SetEncoding(/*protobuf=*/true, "");
  return protobuf::ObjectDecoder(*kind, projection.root(), *old);
}

void Encoding::Learn(const protobuf::Transcoder& transcoder) {
  if (!transcoder.failure() && !transcoder.reply_was_json()) return;
  {
    const base::MutexLock lock(mutex_);
    json_only_ = true;
  }
  UseJson(transcoder.failure().value_or("the server answers in JSON"));
}

void Encoding::ForgetVersion() {
  const base::MutexLock lock(mutex_);
  server_is_old_.reset();
}

std::nullopt_t Encoding::UseJson(std::string cause) {
  informer_.SetEncoding(/*protobuf=*/false, std::move(cause));
  return std::nullopt;
}

std::optional<bool> Encoding::IsServerOld(const std::stop_token& cancel) {
  if (const base::MutexLock lock(mutex_); server_is_old_) return server_is_old_;
  const auto response =
      api_.Send({.target = "/version"}, {.timeout = std::chrono::seconds(3), .cancel = cancel});
  // An outage is for the request that follows to report.
  if (!response || response->status == 429 || response->status >= 500) return std::nullopt;
  const auto version = json::JsonView::Parse(response->body);
  const std::string minor = version ? (*version)["minor"].String() : "";  // Such as "33+".
  const auto number = base::ParseNumber<int>(minor.substr(0, minor.find('+')));
  if (!number) return UseJson("the server does not tell its version");
  const base::MutexLock lock(mutex_);
  return server_is_old_ = *number < 34;
}

}  // namespace davit::cache
