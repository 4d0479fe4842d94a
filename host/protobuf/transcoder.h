// Sinks that take a protobuf reply, and pass it on as JSON with only the kept fields.
#pragma once

#include <optional>
#include <string>

#include "host/net/http.h"
#include "host/protobuf/object_decoder.h"

namespace davit::protobuf {

inline constexpr std::string_view kMediaType = "application/vnd.kubernetes.protobuf";

// A reply in JSON is passed on as it is.
class Transcoder : public net::BodySink {
 public:
  // `json` must outlive it.
  Transcoder(ObjectDecoder decoder, net::BodySink& json)
      : decoder_(std::move(decoder)), json_(json) {}

  void OnOpen() final { json_.OnOpen(); }
  bool OnData(std::string_view bytes) final;

  bool reply_was_json() const { return is_json_.value_or(false); }
  // Why it has ended the reply early. What it passed on until then is right, and the rest must be
  // asked for as JSON.
  const std::optional<std::string>& failure() const { return failure_; }

 protected:
  // Takes one piece off `input`, and appends its JSON. False if that needs more bytes. Throws.
  virtual bool Step(std::string_view& input, std::string& json) = 0;

  ObjectDecoder decoder_;

 private:
  net::BodySink& json_;
  std::optional<bool> is_json_;
  std::optional<std::string> failure_;
  std::string buffer_;
  std::string output_;
};

// Holds little more than one item at a time.
class ListTranscoder final : public Transcoder {
 public:
  using Transcoder::Transcoder;

 private:
  enum class State { kMagic, kEnvelope, kList, kDone };

  bool Step(std::string_view& input, std::string& json) override;
  bool StepField(std::string_view& input, std::string& json);

  State state_ = State::kMagic;
  std::uint64_t list_bytes_left_ = 0;
  std::string metadata_ = "{}";
  bool has_items_ = false;
};

class WatchTranscoder final : public Transcoder {
 public:
  using Transcoder::Transcoder;

 private:
  bool Step(std::string_view& input, std::string& json) override;
};

// If `body` is a Status in protobuf, returns it as JSON. Any other is returned as it is.
std::string ErrorBodyAsJson(std::string body);

}  // namespace davit::protobuf
