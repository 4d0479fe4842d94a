#include "host/cache/packer.h"

#include <zstd.h>

#include <vector>

#include "host/base/mutex.h"
#include "host/base/result.h"

namespace davit::cache {
namespace {

// Below this, unpacking on each read would cost more than the memory is worth.
constexpr size_t kSmallestPacked = 1536;
constexpr size_t kLargestSample = size_t{16} << 10U;
// A sample is shared by at least this many objects, which bounds what samples add to each.
constexpr int kMinSampleUses = 64;
constexpr size_t kGoodRatio = 6;
// Negative levels leave out entropy coding, whose tables cost more than they save on small inputs.
constexpr int kLevel = -1;

// A decompression context takes about 100 KiB, which is too much to keep one per thread.
class ContextPool {
 public:
  size_t Decompress(std::string& out, std::string_view packed, const std::string& sample) {
    ZSTD_DCtx* context = Take();
    const size_t size = ZSTD_decompress_usingDict(context, out.data(), out.size(), packed.data(),
                                                  packed.size(), sample.data(), sample.size());
    const base::MutexLock lock(mutex_);
    idle_.push_back(context);
    return size;
  }

 private:
  ZSTD_DCtx* Take() {
    const base::MutexLock lock(mutex_);
    if (idle_.empty()) return ZSTD_createDCtx();
    ZSTD_DCtx* context = idle_.back();
    idle_.pop_back();
    return context;
  }

  base::Mutex mutex_;
  std::vector<ZSTD_DCtx*> idle_ GUARDED_BY(mutex_);
};

}  // namespace

size_t UnpackedSize(std::string_view packed, const std::string* sample) {
  return sample == nullptr ? packed.size() : ZSTD_getFrameContentSize(packed.data(), packed.size());
}

std::string_view Unpack(std::string_view packed, const std::string* sample, std::string& scratch) {
  if (sample == nullptr) return packed;
  static auto* const pool = new ContextPool;  // Detached threads may outlive statics.
  scratch.resize(UnpackedSize(packed, sample));
  if (pool->Decompress(scratch, packed, *sample) != scratch.size()) {
    throw base::StatusError(base::ErrorKind::kFailed, "a cached object is damaged");
  }
  return scratch;
}

Packed Packer::Pack(std::string_view json) {
  if (json.size() < kSmallestPacked) return {json};
  if (!sample_) Resample(json);
  buffer_.resize(ZSTD_compressBound(json.size()));
  if (buffer_.capacity() > 4 * buffer_.size() + kLargestSample) buffer_.shrink_to_fit();
  const size_t size = ZSTD_compress_usingCDict(context_.get(), buffer_.data(), buffer_.size(),
                                               json.data(), json.size(), dictionary_.get());
  if (ZSTD_isError(size) != 0 || size >= json.size()) return {json};
  Packed packed{std::string_view(buffer_).substr(0, size), sample_};
  if (uses_ < kMinSampleUses) {
    ++uses_;
  } else if (size * kGoodRatio > json.size()) {
    Resample(json);
  }
  return packed;
}

void Packer::Resample(std::string_view json) {
  if (!context_) context_.reset(ZSTD_createCCtx());
  sample_ = std::make_shared<const std::string>(json.substr(0, kLargestSample));
  dictionary_.reset(ZSTD_createCDict(sample_->data(), sample_->size(), kLevel));
  uses_ = 0;
}

void Packer::Free::operator()(ZSTD_CCtx_s* context) const { ZSTD_freeCCtx(context); }
void Packer::Free::operator()(ZSTD_CDict_s* dictionary) const { ZSTD_freeCDict(dictionary); }

}  // namespace davit::cache
