// Abandoning a long call, such as a fit when the user presses Ctrl-C.
#pragma once

#include <atomic>
#include <functional>
#include <stdexcept>
#include <thread>
#include <utility>

namespace gpstack {

/// What an abandoned call throws. It is no `Error`, since nothing has gone wrong and nothing should try again.
struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("gpstack: the call was interrupted") {}
};

namespace detail {

/// One thread asks the user's question, and the threads that help it see the answer.
class Interrupter {
 public:
  explicit Interrupter(std::function<bool()> is_wanted) : is_wanted_(std::move(is_wanted)) {}

  /// The one that governs this thread, or null.
  static Interrupter*& current() {
    thread_local Interrupter* interrupter = nullptr;
    return interrupter;
  }

  void poll() {
    if (!raised_ && is_wanted_ && std::this_thread::get_id() == asker_ && is_wanted_()) raised_ = true;
    if (raised_) throw Interrupted();
  }

 private:
  std::function<bool()> is_wanted_;
  std::thread::id asker_ = std::this_thread::get_id();
  std::atomic<bool> raised_{false};
};

inline void throw_if_interrupted() {
  if (Interrupter* const interrupter = Interrupter::current()) interrupter->poll();
}

}  // namespace detail

/// While it lives, this thread's calls ask `is_wanted` between small pieces of their work. From its first true on, they
/// throw `Interrupted`, which leaves the model as it was. It is called on this thread alone, and often, so it must be
/// quick and must not use the library.
class ScopedInterrupt {
 public:
  explicit ScopedInterrupt(std::function<bool()> is_wanted) : interrupter_(std::move(is_wanted)) {}
  ScopedInterrupt(const ScopedInterrupt&) = delete;
  ScopedInterrupt& operator=(const ScopedInterrupt&) = delete;
  ~ScopedInterrupt() { detail::Interrupter::current() = before_; }

  /// Asks as the library does, for a loop of one's own.
  static void check() { detail::throw_if_interrupted(); }

 private:
  detail::Interrupter interrupter_;
  detail::Interrupter* before_ = std::exchange(detail::Interrupter::current(), &interrupter_);
};

}  // namespace gpstack
