#include "host/reload/images.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "host/base/mutex.h"
#include "host/observe/log.h"
#include "host/oci/artifact.h"
#include "host/os/files.h"
#include "host/os/memory.h"
#include "host/os/thread.h"

namespace davit::reload {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Binary = std::shared_ptr<const plugin::PluginBinary>;

std::vector<fs::path> StoredFiles(const std::string& state_dir) {
  std::vector<fs::path> files;
  if (state_dir.empty()) return files;
  std::error_code error;
  for (fs::directory_iterator entry(fs::path(state_dir) / "images", error), end; entry != end;
       entry.increment(error)) {
    files.push_back(entry->path());
  }
  return files;
}

std::string FileName(const oci::Reference& image, const std::string& file_sha256) {
  return image.sha256 + "-" + file_sha256 + ".so";
}

// Null if there is none, or it is damaged.
Binary ReadStored(const std::string& state_dir, const oci::Reference& image) {
  for (const fs::path& file : StoredFiles(state_dir)) {
    if (!file.filename().string().starts_with(image.sha256)) continue;
    const auto stored = plugin::PluginBinary::Read(file);
    if (!stored || file.filename() != FileName(image, (*stored)->sha256)) continue;
    auto binary = std::make_shared<plugin::PluginBinary>(**stored);
    binary->path = image.ToString();
    return binary;
  }
  return nullptr;
}

// An empty `state_dir` stores nothing.
Binary PullAndStore(const oci::Registries& registries, const oci::Reference& image,
                    const std::string& state_dir, const std::stop_token& cancel) {
  const std::string bytes = oci::PullPlugin(registries, image, cancel);
  const auto binary = plugin::PluginBinary::FromBytes(image.ToString(), bytes);
  if (!binary) throw base::StatusError(binary.error());
  if (state_dir.empty()) return *binary;
  const fs::path file = fs::path(state_dir) / "images" / FileName(image, (*binary)->sha256);
  std::error_code ignored;  // The write then fails too.
  fs::create_directory(file.parent_path(), ignored);
  if (const base::Status stored = os::WriteFile(file, bytes); !stored) {
    observe::Logger().Warn("cannot store a pulled plugin, so a restart will pull it again",
                           {{"file", file.string()}, {"error", stored.error().message}});
  }
  return *binary;
}

base::StatusError PullFailure(base::ErrorKind kind, const oci::Reference& image,
                              const std::string& cause) {
  return {kind, "cannot pull " + image.ToString() + ": " + cause};
}

}  // namespace

Binary ReadImage(const config::HostConfig& host, const oci::Reference& image) {
  if (Binary stored = ReadStored(host.state_dir, image)) return stored;
  try {
    return PullAndStore(host.registries, image, "", {});
  } catch (const base::StatusError& error) {
    throw PullFailure(error.kind(), image, error.what());
  }
}

class ImagePuller::Pull {
 public:
  Pull(const config::HostConfig& host, oci::Reference image, const std::function<void()>& on_change)
      : registries_(host.registries),
        state_dir_(host.state_dir),
        image_(std::move(image)),
        binary_(ReadStored(state_dir_, image_)) {
    if (binary_) return;
    thread_ = os::StartThread("pull", [this, &on_change](const std::stop_token& stop) {
      for (base::Duration pause = 1s; !Attempt(stop, on_change);
           pause = std::min<base::Duration>(2 * pause, 30s)) {
        if (!base::SystemClock().SleepFor(pause, stop)) return;
      }
    });
  }

  // Whether a new Pull could do better.
  bool IsOutdated(const config::HostConfig& host) const {
    const base::MutexLock lock(mutex_);
    return !binary_ && host.registries != registries_;
  }

  Binary Get() const {
    const base::MutexLock lock(mutex_);
    if (binary_) return binary_;
    if (!failure_.empty()) throw PullFailure(base::ErrorKind::kNetwork, image_, failure_);
    throw base::StatusError(base::ErrorKind::kNotSynced, "pulling " + image_.ToString());
  }

 private:
  bool Attempt(const std::stop_token& stop, const std::function<void()>& on_change) {
    Binary binary;
    std::string failure;
    try {
      binary = PullAndStore(registries_, image_, state_dir_, stop);
      observe::Logger().Info("pulled a plugin", {{"image", image_.ToString()}});
    } catch (const base::StatusError& error) {
      failure = error.what();
    }
    os::ReturnFreeMemory();
    base::MutexLock lock(mutex_);
    binary_ = binary;
    const bool changed = std::exchange(failure_, failure) != failure || binary;
    lock.unlock();
    if (changed && !stop.stop_requested()) on_change();
    return binary != nullptr;
  }

  const oci::Registries registries_;
  const std::string state_dir_;
  const oci::Reference image_;
  mutable base::Mutex mutex_;
  Binary binary_ GUARDED_BY(mutex_);
  std::string failure_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

ImagePuller::ImagePuller(std::function<void()> on_change) : on_change_(std::move(on_change)) {}

ImagePuller::~ImagePuller() = default;

Binary ImagePuller::Get(const config::HostConfig& host, const oci::Reference& image) {
  std::unique_ptr<Pull>& pull = pulls_[image.ToString()];
  if (!pull || pull->IsOutdated(host)) pull = std::make_unique<Pull>(host, image, on_change_);
  return pull->Get();
}

void ImagePuller::KeepOnly(const std::string& state_dir,
                           const std::vector<config::PluginConfig>& plugins) {
  std::set<std::string> references;
  std::set<std::string> digests;
  for (const config::PluginConfig& plugin : plugins) {
    if (!plugin.image) continue;
    if (plugin.enabled) references.insert(plugin.image->ToString());
    digests.insert(plugin.image->sha256);
  }
  std::erase_if(pulls_, [&](const auto& pull) { return !references.contains(pull.first); });
  for (const fs::path& file : StoredFiles(state_dir)) {
    const std::string name = file.filename();
    const std::string digest = name.substr(0, name.find('-'));
    std::error_code ignored;
    if (oci::IsSha256(digest) && !digests.contains(digest)) fs::remove(file, ignored);
  }
}

}  // namespace davit::reload
