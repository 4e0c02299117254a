// A value of any type behind an interface, so that the heavy code is compiled once and not for every part.
#pragma once

#include <memory>
#include <utility>

namespace gpstack::detail {

/// Owns an `Interface`, and copies it through its `clone`.
template <class Interface>
class Erased {
 public:
  explicit Erased(std::unique_ptr<Interface> held) : held_(std::move(held)) {}
  Erased(const Erased& other) : held_(other.held_->clone()) {}
  Erased(Erased&&) noexcept = default;
  Erased& operator=(const Erased& other) { return *this = Erased(other); }
  Erased& operator=(Erased&&) noexcept = default;
  ~Erased() = default;

  Interface* operator->() { return held_.get(); }
  const Interface* operator->() const { return held_.get(); }
  const Interface& operator*() const { return *held_; }

 private:
  std::unique_ptr<Interface> held_;
};

}  // namespace gpstack::detail
