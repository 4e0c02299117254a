// How the library is called from Python: without the interpreter's lock, and listening for Ctrl-C.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <concepts>
#include <exception>

#include "gpstack/gpstack.hpp"

namespace gpstack::python {

namespace nb = nanobind;

/// Python runs signal handlers on this thread alone. It is set when the module is imported.
inline unsigned long main_thread{};

/// Runs Python's signal handlers now and then, and keeps what they raise.
class Signals {
 public:
  bool have_raised() {
    if (!listens_ || Clock::now() < due_) return false;
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) error_ = std::make_exception_ptr(nb::python_error());
    due_ = Clock::now() + interval;
    return error_ != nullptr;
  }
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  /// A busy Python thread keeps the lock for 5 ms, so a shorter interval could slow a fit much.
  static constexpr std::chrono::milliseconds interval{100};

  bool listens_ = PyThread_get_thread_ident() == main_thread;
  Clock::time_point due_ = Clock::now() + interval;
  std::exception_ptr error_;
};

/// Returns the result of `work`, which must not touch a Python object. A count of 0 threads is the library's default.
template <std::invocable Work>
auto released(int threads, const Work& work) {
  Signals signals;
  try {
    const nb::gil_scoped_release unlocked;
    const ScopedThreads count(threads);
    const ScopedInterrupt interrupt([&] { return signals.have_raised(); });
    auto result = work();
    signals.rethrow();
    return result;
  } catch (...) {
    signals.rethrow();
    throw;
  }
}

/// A file that holds no valid model is bad input like any other.
inline void translate_error(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const LimitError& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const NumericalError& error) {
    PyErr_SetString(PyExc_ArithmeticError, error.what());
  } catch (const Error& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
}

}  // namespace gpstack::python
