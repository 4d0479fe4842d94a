// Publishes each Notice's text twice: in a ConfigMap that the Notice owns, and as an entry of one
// shared ConfigMap, the board. docs/tutorial.md explains it step by step.
#include <davit/davit.h>

#include <optional>
#include <string>

namespace {

constexpr davit::ConstResource kNotices{"examples.davit.dev", "v1", "notices", "Notice"};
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
        notices_(setup.AddWatch(kNotices).Fields({"metadata.finalizers", "spec.text", "status"})),
        children_(setup.AddWatch(davit::kConfigMaps).LabelSelector(kChildLabel).Fields({"data"}),
                  {.exclusive = {"data"}}) {
    setup.AddController("notices", this, &NoticeBoard::Reconcile)
        .For(notices_)
        .Owns(children_.watch());
    setup.Allow(kNotices, {"patch"});
    setup.Allow(kNotices, {"patch"}, {.subresource = "status"});
    setup.Allow(davit::kConfigMaps, {"get", "apply", "patch"});
    setup.AllowEvents();
  }

 private:
  void Reconcile(davit::Client& client, const davit::Request& request) const {
    const std::optional<davit::Object> found = client.Get(notices_, request.key);
    if (!found) return;
    if (found->terminating()) {
      Finalize(client, *found);
      return;
    }
    const davit::Object notice = davit::AddFinalizer(client, *found, kFinalizer);
    try {
      KeepChild(client, notice);
      SetEntry(client, notice, notice.At("spec.text").json());
    } catch (const davit::Error& error) {
      Report(client, notice, "False", "Failed", error.what());
      throw;
    }
    Report(client, notice, "True", "Published", "");
  }

  void KeepChild(const davit::Client& client, const davit::Object& notice) const {
    const davit::Key key(notice.ns(), notice.name() + "-notice");
    const davit::Json data = {{"text", notice.At("spec.text").AsString()}};
    davit::Json wanted = NewObject(davit::kConfigMaps, key, {{"data", data}});
    wanted.Set(davit::LabelPath(kChildLabel), "true");
    if (children_.Keep(client, notice, wanted).changed) {
      client.RecordEvent(notice, "Published", "Wrote the ConfigMap " + key.name);
    }
  }

  // A null `text` removes the Notice's entry.
  void SetEntry(const davit::Client& client, const davit::Object& notice,
                const davit::Json& text) const {
    const davit::Json patch = {{"data", {{notice.ns() + "." + notice.name(), text}}}};
    const std::optional<davit::Object> board = client.GetLive(davit::kConfigMaps, board_);
    if (board) {
      if (WouldChange(*board, patch)) client.Patch(*board, patch);
    } else if (!text.IsNull()) {
      throw davit::NotFound("the board " + board_.ToString() + " does not exist");
    }
  }

  void Finalize(const davit::Client& client, const davit::Object& notice) const {
    if (!HasFinalizer(notice, kFinalizer)) return;
    SetEntry(client, notice, nullptr);
    RemoveFinalizer(client, notice, kFinalizer);
  }

  static void Report(const davit::Client& client, const davit::Object& notice, const char* status,
                     const char* reason, const char* message) {
    SetStatus(client, notice, {{"observedGeneration", notice.generation()}},
              {{.type = "Ready", .status = status, .reason = reason, .message = message}});
  }

  davit::Key board_;
  davit::Watch notices_;
  davit::Children children_;
};

}  // namespace

DAVIT_PLUGIN(NoticeBoard, "notice-board", "0.1.0", "Publishes Notices in ConfigMaps.");
