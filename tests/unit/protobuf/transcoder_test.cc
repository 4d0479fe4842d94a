#include "host/protobuf/transcoder.h"

#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>

#include "host/schema/builtin.h"
#include "host/wire/object_skimmer.h"

namespace davit::protobuf {
namespace {

using ::testing::HasSubstr;

// A message with one field.
std::string With(std::uint32_t number, const std::string& bytes) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(number, bytes);
  return message;
}

class TranscoderTest : public ::testing::Test, public net::BodySink {
 protected:
  bool OnData(std::string_view bytes) override {
    json_ += bytes;
    return true;
  }

  // Returns the failure, if there is one.
  std::string List(const kube::GroupVersionResource& resource, const cache::FieldSet& fields,
                   const std::string& list, size_t piece = SIZE_MAX) {
    const cache::Projection projection(fields);
    ListTranscoder transcoder({*table_.Find(resource), projection.root()}, *this);
    const std::string body = std::string("k8s\0", 4) + With(1, "") + With(2, list) + With(3, "");
    json_.clear();
    for (std::string_view rest = body; !rest.empty() && transcoder.OnData(rest.substr(0, piece));) {
      rest.remove_prefix(std::min(piece, rest.size()));
    }
    return transcoder.failure().value_or("");
  }

  const Table table_{schema::BuiltinTableText()};
  const kube::GroupVersionResource pods_{"", "v1", "pods"};
  std::string json_;
};

TEST_F(TranscoderTest, WhatIsNotDeclaredIsNotParsedHoweverTheBytesAreCut) {
  const std::string pod =
      With(1, With(1, "a")) + With(2, With(10, "n") + With(99, "new")) + With(3, "\xff\xff");
  for (const size_t piece : {1, 3, 1000}) {
    EXPECT_EQ(List(pods_, {{"spec", "nodeName"}}, With(1, With(2, "7")) + With(2, pod), piece), "");
    EXPECT_EQ(json_, R"({"items":[{"metadata":{"name":"a"},"spec":{"nodeName":"n"}}],)"
                     R"("metadata":{"resourceVersion":"7","continue":""}})");
  }
  EXPECT_THAT(List(pods_, {cache::FieldPath{"spec"}}, With(2, pod)), HasSubstr("number 99"));
  EXPECT_THAT(List(pods_, {cache::FieldPath{"status"}}, With(2, pod)), HasSubstr("malformed"));
}

TEST_F(TranscoderTest, TheLimitsOnSizeAndDepthHold) {
  const cache::FieldSet whole{cache::FieldPath()};
  EXPECT_THAT(List(pods_, {}, With(2, With(3, std::string(wire::kMaxObjectBytes, 'a')))),
              HasSubstr("too large"));
  EXPECT_THAT(
      List(pods_, whole, With(2, With(1, With(1, std::string(wire::kMaxObjectBytes / 5, '<'))))),
      HasSubstr("too large"));

  std::string schema;
  for (int i = 0; i < 1000; ++i) schema = With(28, schema);  // "not"
  EXPECT_THAT(List({"apiextensions.k8s.io", "v1", "customresourcedefinitions"}, whole,
                   With(2, With(2, With(7, With(4, With(1, schema)))))),
              HasSubstr("too deeply"));
}

}  // namespace
}  // namespace davit::protobuf
