#include "host/manager/crash_marks.h"

#include <filesystem>

#include "davit/text.h"
#include "host/oci/reference.h"
#include "host/os/files.h"

namespace davit::manager {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "crashed.davit.dev/";
constexpr const char* kMark = ".crashed";
constexpr const char* kSharedCopy = ".crash-shared";

CrashMarks ReadMarks(const std::string& state_dir, const char* extension) {
  CrashMarks marks;
  std::error_code error;
  for (fs::directory_iterator entry(state_dir, error), end; entry != end; entry.increment(error)) {
    if (entry->path().extension() != extension || !entry->is_regular_file(error)) continue;
    const auto text = os::ReadFile(entry->path(), 128);
    const std::string name = entry->path().stem();
    if (text && oci::IsSha256(text->substr(0, 64)) && IsLabelValue(name))
      marks[name] = text->substr(0, 64);
  }
  return marks;
}

}  // namespace

CrashMarks CrashMarksIn(const election::Annotations& lease_annotations) {
  CrashMarks marks;
  for (const auto& [key, value] : lease_annotations) {
    if (key.starts_with(kPrefix)) marks[key.substr(kPrefix.size())] = value;
  }
  return marks;
}

std::optional<CrashMarks> ShareCrashMarks(const std::string& state_dir,
                                          election::LeaseClient& lease) {
  CrashMarks added = ReadMarks(state_dir, kMark);
  CrashMarks deleted = ReadMarks(state_dir, kSharedCopy);
  std::erase_if(added, [&](const auto& mark) {
    const auto shared = deleted.extract(mark.first);
    return shared && shared.mapped() == mark.second;
  });
  const auto edited = lease.EditAnnotations(
      [&](election::Annotations& annotations) {
        for (const auto& [name, sha256] : deleted) annotations.erase(std::string(kPrefix) + name);
        for (const auto& [name, sha256] : added) annotations[std::string(kPrefix) + name] = sha256;
      },
      {.timeout = std::chrono::seconds(2)});
  if (!edited) return added.empty() && deleted.empty() ? std::optional(CrashMarks()) : std::nullopt;

  // If one of these fails, the next start only repeats the edit.
  const auto copy_of = [&](const std::string& name) {
    return state_dir + "/" + name + kSharedCopy;
  };
  std::error_code ignored;
  for (const auto& [name, sha256] : deleted) fs::remove(copy_of(name), ignored);
  for (const auto& [name, sha256] : added) static_cast<void>(os::WriteFile(copy_of(name), sha256));
  return CrashMarksIn(edited->annotations());
}

}  // namespace davit::manager
