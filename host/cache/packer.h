#pragma once

#include <memory>
#include <string>
#include <string_view>

struct ZSTD_CCtx_s;
struct ZSTD_CDict_s;

namespace davit::cache {

// An object's JSON as it is stored.
struct Packed {
  std::string_view bytes;
  // What `bytes` were compressed against; null if they are plain JSON.
  std::shared_ptr<const std::string> sample;
};

// Returns the JSON: `packed` itself if it is not compressed, and otherwise a view of `scratch`.
std::string_view Unpack(std::string_view packed, const std::string* sample, std::string& scratch);

size_t UnpackedSize(std::string_view packed, const std::string* sample);

// Compresses large objects against an earlier one of the same cache. Objects of one resource differ
// little, so one sample does nearly as well as a trained dictionary, and needs no training.
//
// Threading: not synchronized.
class Packer {
 public:
  // The result's bytes are valid until the next call, and no longer than `json` is.
  Packed Pack(std::string_view json);

 private:
  struct Free {
    void operator()(ZSTD_CCtx_s* context) const;
    void operator()(ZSTD_CDict_s* dictionary) const;
  };

  void Resample(std::string_view json);

  std::unique_ptr<ZSTD_CCtx_s, Free> context_;
  std::shared_ptr<const std::string> sample_;
  std::unique_ptr<ZSTD_CDict_s, Free> dictionary_;
  int uses_ = 0;
  std::string buffer_;
};

}  // namespace davit::cache
