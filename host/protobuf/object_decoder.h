#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/base/result.h"
#include "host/cache/projection.h"
#include "host/protobuf/table.h"

namespace protozero {
class pbf_reader;
}

namespace davit::protobuf {

// Turns a protobuf object into the JSON that the server would have sent, as far as a projection
// keeps it. It steps over the other fields without parsing them. It may write a little more than is
// kept, such as a null on a kept path, so apply the projection to the result.
//
// Threading: not synchronized.
class ObjectDecoder {
 public:
  using Node = cache::Projection::Node;

  // `kept` must outlive it. With `writes_unset_times`, it writes what servers before 1.34 do.
  ObjectDecoder(const Message& kind, const Node& kept, bool writes_unset_times = false)
      : kind_(kind), kept_(kept), writes_unset_times_(writes_unset_times) {}

  // Fails, and leaves `out` as it was, unless the result is certain. So it fails for an object that
  // is malformed or past a limit, and for a field in a kept part that the table lacks.
  base::Status Append(std::string_view bytes, std::string& out);

 private:
  using Reader = protozero::pbf_reader;

  // These throw.
  void Object(const Message& message, std::string_view bytes, const Node& node, int depth,
              std::string_view constant_members = {});
  void Members(const Message& message, std::string_view bytes, const Node& node, int depth);
  void Member(const Field& field, std::string_view span, const Node& node, int depth);
  void List(const Field& field, std::string_view span, const Node& node, int depth);
  void Map(const Field& field, std::string_view span, const Node& node, int depth);
  void Value(const Field& field, Reader& reader, const Node& node, int depth);
  void SchemaOr(const Field& field, std::string_view bytes, int depth);
  void Separate();

  const Message& kind_;
  const Node& kept_;
  const bool writes_unset_times_;
  std::string json_;
  // For each field of the messages that are open, its bytes from the first tag to the last value.
  std::vector<std::string_view> spans_;
};

}  // namespace davit::protobuf
