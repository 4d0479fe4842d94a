// A watch's objects as the plugin's own type, in the SDK's store or one that the plugin supplies.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "davit/client.h"
#include "davit/error.h"
#include "davit/metrics.h"
#include "davit/object.h"
#include "davit/resource.h"
#include "davit/setup.h"
#include "davit/watch.h"

namespace davit {

// Where an Informer keeps its values. It must start empty, and reports a failure by throwing.
//
// Threading: the Informer calls it from one thread at a time. If reconciles read it too, it needs
//            a lock of its own.
template <typename T>
class Store {
 public:
  virtual ~Store() = default;

  [[nodiscard]] virtual std::optional<T> Get(const Key& key) const = 0;
  virtual void Put(const Key& key, const T& value) = 0;
  // A key that is not there is no failure.
  virtual void Erase(const Key& key) = 0;
};

// The SDK's store. Thread-safe.
template <typename T>
class MemoryStore : public Store<T> {
 public:
  [[nodiscard]] std::optional<T> Get(const Key& key) const override {
    const std::lock_guard lock(mutex_);
    const auto found = values_.find(key);
    return found == values_.end() ? std::nullopt : std::optional<T>(found->second);
  }
  void Put(const Key& key, const T& value) override {
    const std::lock_guard lock(mutex_);
    values_.insert_or_assign(key, value);
  }
  void Erase(const Key& key) override {
    const std::lock_guard lock(mutex_);
    values_.erase(key);
  }
  [[nodiscard]] std::map<Key, T> Snapshot() const {
    const std::lock_guard lock(mutex_);
    return values_;
  }

 private:
  mutable std::mutex mutex_;
  std::map<Key, T> values_;
};

// Converts each change of a watch, stores the result, and then calls the handlers with it.
//
// Contract:  the old side of an update comes from the store. If the store throws, that is logged
//            and counted in informer_store_errors_total, and the handlers are skipped. The host
//            gives the change again, with backoff; once the store takes it, the store is refilled
//            from the cache, which handlers see as updates, or as adds of what it had lost.
//            The store can lag behind the cache, and does not show the plugin's own writes.
// Ownership: a member of the plugin, made in its constructor.
template <typename T, typename StoreType = MemoryStore<T>>
class Informer {
 public:
  using Convert = std::function<T(const Object&)>;

  Informer(Setup& setup, const Watch& watch, Convert convert,
           std::shared_ptr<StoreType> store = std::make_shared<StoreType>())
      : watch_(watch),
        convert_(std::move(convert)),
        store_(std::move(store)),
        errors_(setup.AddCounter("informer_store_errors_total",
                                 "Failures of a store that a plugin's informer fills.",
                                 {"resource"})) {
    WatchBuilder(watch.spec()).OnChange([this](Client& client, const Change& change) {
      Handle(client, change);
    });
  }
  Informer(const Informer&) = delete;
  Informer& operator=(const Informer&) = delete;
  ~Informer() = default;

  // As WatchBuilder's handlers, and in the constructor only.
  Informer& OnAdd(std::function<void(Client&, const T& added)> handler) {
    on_add_.push_back(std::move(handler));
    return *this;
  }
  Informer& OnUpdate(std::function<void(Client&, const T& old, const T& updated)> handler) {
    on_update_.push_back(std::move(handler));
    return *this;
  }
  Informer& OnDelete(std::function<void(Client&, const T& last)> handler) {
    on_delete_.push_back(std::move(handler));
    return *this;
  }

  [[nodiscard]] const StoreType& store() const { return *store_; }

 private:
  void Handle(Client& client, const Change& change) {
    const std::optional<T> converted = ConvertOrRecall(client, change);
    if (!converted) return;
    const T& value = *converted;
    const std::optional<T> old = UpdateStore(client, change, value);
    if (change.type == Change::Type::kDelete) {
      for (const auto& handler : on_delete_) handler(client, value);
    } else if (old) {
      for (const auto& handler : on_update_) handler(client, change.resync ? value : *old, value);
    } else {
      for (const auto& handler : on_add_) handler(client, value);
    }
    old_of_unfinished_.erase(change.object.key());
  }

  // Users delete an object that cannot be converted to get rid of it, so a delete falls back on the
  // stored value. Returns nothing if there is none.
  std::optional<T> ConvertOrRecall(const Client& client, const Change& change) {
    try {
      return convert_(change.object);
    } catch (const std::exception& error) {
      if (change.type != Change::Type::kDelete) throw;
      client.LogWarn(std::string("cannot convert a deleted object: ") + error.what());
      return store_->Get(change.object.key());
    }
  }

  // Gives the old value.
  std::optional<T> UpdateStore(const Client& client, const Change& change, const T& value) {
    const Key key = change.object.key();
    try {
      if (change.type == Change::Type::kDelete) {
        store_->Erase(key);
        return std::nullopt;
      }
      // On a second try the store may hold the new value already.
      if (!old_of_unfinished_.contains(key)) old_of_unfinished_.emplace(key, store_->Get(key));
      store_->Put(key, value);
      return old_of_unfinished_.at(key);
    } catch (const std::exception& error) {
      const std::string& resource = watch_.resource().plural;
      errors_.Add(client, 1, {resource});
      *watch_.spec().wants_replay = true;
      throw Error("the store of " + resource + " failed for " + key.ToString() +
                  " and will be refilled: " + error.what());
    }
  }

  Watch watch_;
  Convert convert_;
  std::shared_ptr<StoreType> store_;
  Counter errors_;
  // What the store held before each change whose handlers have not all returned yet.
  std::map<Key, std::optional<T>> old_of_unfinished_;
  std::vector<std::function<void(Client&, const T&)>> on_add_;
  std::vector<std::function<void(Client&, const T&, const T&)>> on_update_;
  std::vector<std::function<void(Client&, const T&)>> on_delete_;
};

}  // namespace davit
