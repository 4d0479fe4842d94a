// Publishes each Notice's text twice: in a ConfigMap that the Notice owns, and as an entry of one
// shared ConfigMap, the board. docs/tutorial.md explains it step by step.
#include <davit/davit.h>

#include <optional>
#include <string>

#include "api.h"
#include "crd.yaml.h"

namespace {

constexpr const char* kFinalizer = "examples.davit.dev/notice-board";
constexpr const char* kChildLabel = "examples.davit.dev/notice";

class NoticeBoard : public davit::Plugin {
 public:
  struct Settings {
    std::string board_namespace;
    std::string board_name = "notice-board";

    void Declare(davit::Schema& schema) {
      schema.Add("boardNamespace", board_namespace, "The namespace of the board.").Required();
      schema.Add("boardName", board_name, "The ConfigMap that is the board.").MinLength(1);
    }
  };

  NoticeBoard(davit::Setup& setup, const Settings& settings)
      : board_(settings.board_namespace, settings.board_name),
        notices_(setup.AddWatch<api::Notice>()),
        children_(setup.AddWatch<api::ConfigMap>().LabelSelector(kChildLabel),
                  {.exclusive = {"data"}}) {
    setup.AddCrd(kCrd);
    setup.AddController("notices", this, &NoticeBoard::Reconcile)
        .For(notices_)
        .Owns(children_.watch());
    setup.Allow<api::Notice>({"patch"});
    setup.Allow<api::Notice>({"patch"}, {.subresource = "status"});
    setup.Allow<api::ConfigMap>({"get", "apply", "patch"});
    setup.AllowEvents();
  }

 private:
  void Reconcile(davit::Client& client, const davit::Request& request) const {
    const std::optional<api::Notice> found = client.Get(notices_, request.key);
    if (!found) return;
    if (found->metadata->deletion_timestamp) {
      Finalize(client, *found);
      return;
    }
    const api::Notice notice = davit::AddFinalizer(client, *found, kFinalizer);
    try {
      KeepChild(client, notice);
      SetEntry(client, notice, *notice.spec->text);
    } catch (const davit::Error& error) {
      Report(client, notice, "False", "Failed", error.what());
      throw;
    }
    Report(client, notice, "True", "Published", "");
  }

  void KeepChild(const davit::Client& client, const api::Notice& notice) const {
    const std::string name = *notice.metadata->name + "-notice";
    api::ConfigMap wanted;
    wanted.metadata.Edit().namespace_ = notice.metadata->namespace_;
    wanted.metadata.Edit().name = name;
    wanted.metadata.Edit().labels = {{kChildLabel, "true"}};
    wanted.data = {{"text", *notice.spec->text}};
    if (children_.Keep(client, notice, wanted).changed) {
      client.RecordEvent(notice, "Published", "Wrote the ConfigMap " + name);
    }
  }

  // A null `text` removes the Notice's entry.
  void SetEntry(const davit::Client& client, const api::Notice& notice,
                const davit::Json& text) const {
    const std::string entry = *notice.metadata->namespace_ + "." + *notice.metadata->name;
    const davit::Json patch = {{"data", {{entry, text}}}};
    const std::optional<davit::Object> board = client.GetLive(davit::kConfigMaps, board_);
    if (board) {
      if (WouldChange(*board, patch)) client.Patch(*board, patch);
    } else if (!text.IsNull()) {
      throw davit::NotFound("the board " + board_.ToString() + " does not exist");
    }
  }

  void Finalize(const davit::Client& client, const api::Notice& notice) const {
    if (!davit::HasFinalizer(notice, kFinalizer)) return;
    SetEntry(client, notice, nullptr);
    davit::RemoveFinalizer(client, notice, kFinalizer);
  }

  static void Report(const davit::Client& client, const api::Notice& notice, const char* status,
                     const char* reason, const char* message) {
    const int64_t generation = *notice.metadata->generation;
    client.ModifyStatus(notice, [&](api::NoticeStatus& edited) {
      edited.observed_generation = generation;
      SetCondition(edited.conditions, {"Ready", status, reason, message, generation}, client.Now());
    });
  }

  davit::Key board_;
  davit::TypedWatch<api::Notice> notices_;
  davit::Children children_;
};

}  // namespace

DAVIT_PLUGIN(NoticeBoard, "notice-board", "0.1.0", "Publishes Notices in ConfigMaps.");
