#pragma once

#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>

namespace davit {

// A field of a generated type, which may be absent. Unlike a std::optional, it is always safe to
// read: * and -> give an empty or zero value if it is absent, and never create it.
//
//   if (pod.status->phase == api::PodPhase::kRunning) {}
//   for (const api::Container& container : *pod.spec->containers) {}
//   deployment.spec.Edit().replicas = 3;
//
// It owns its value on the heap, which keeps a large type small and quick to compile.
template <typename T>
class Optional {
  struct NoItem {};
  template <typename U>
  struct ItemOf {
    using Type = NoItem;
  };
  template <typename U>
    requires(!std::is_same_v<U, std::string>) && requires { typename U::value_type; }
  struct ItemOf<U> {
    using Type = typename U::value_type;
  };

 public:
  Optional() = default;
  Optional(T value) : value_(new T(std::move(value))) {}
  template <typename U>
    requires(!std::is_same_v<U, Optional> && std::is_convertible_v<const U&, T>)
  Optional(const U& value) : value_(new T(value)) {}
  // For a list or a map: {"a", "b"} or {{"key", "value"}}.
  Optional(std::initializer_list<typename ItemOf<T>::Type> items)
    requires(!std::is_same_v<typename ItemOf<T>::Type, NoItem>)
      : value_(new T(items)) {}

  Optional(const Optional& other) : value_(other ? new T(*other.value_) : nullptr) {}
  Optional(Optional&& other) noexcept : value_(other.value_) { other.value_ = nullptr; }
  Optional& operator=(Optional other) noexcept {
    T* const earlier = value_;
    value_ = other.value_;
    other.value_ = earlier;
    return *this;
  }
  ~Optional() { delete value_; }

  [[nodiscard]] bool has_value() const { return value_ != nullptr; }
  // Whether it is present, even for an Optional<bool>.
  explicit operator bool() const { return value_ != nullptr; }
  [[nodiscard]] T value_or(T fallback) const { return value_ != nullptr ? *value_ : fallback; }

  const T& operator*() const {
    // Not destroyed at exit, when a plugin's threads may still be reading.
    static const T* const kEmpty = new T();
    return value_ != nullptr ? *value_ : *kEmpty;
  }
  const T* operator->() const { return &**this; }

  // The value, to change it. If it is absent, it becomes present and empty.
  T& Edit() { return value_ != nullptr ? *value_ : *(value_ = new T()); }
  void reset() { *this = Optional(); }

  bool operator==(const Optional& other) const {
    return value_ == nullptr || other.value_ == nullptr ? value_ == other.value_
                                                        : *value_ == *other.value_;
  }
  // An absent field equals no value, not even zero.
  template <typename U>
    requires(!std::is_same_v<U, Optional>)
  bool operator==(const U& value) const {
    return value_ != nullptr && *value_ == value;
  }

 private:
  T* value_ = nullptr;
};

}  // namespace davit
