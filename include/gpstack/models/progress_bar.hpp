// A ready-made progress callback.
#pragma once

#include <iostream>
#include <memory>
#include <string>

#include "gpstack/inference/common/fit_options.hpp"

namespace gpstack {
namespace detail {

class ProgressLine {
 public:
  explicit ProgressLine(std::ostream& out) : out_(out) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { finish(); }

  void update(const Progress& now) {
    const bool restarted = now.step <= latest_.step;
    if (restarted) finish();
    latest_ = now;
    if (!open_ || now.seconds >= drawn_at_ + 0.1) draw();
    if (now.step == now.steps) finish();
  }

 private:
  void draw() {
    constexpr Index width = 30;
    out_ << '\r';
    if (latest_.steps > 0) {
      const Index filled = std::clamp(width * latest_.step / latest_.steps, Index{0}, width);
      out_ << '[' << std::string(to_size(filled), '#') << std::string(to_size(width - filled), '.') << "] ";
    }
    out_ << text("step ", latest_.step, latest_.steps > 0 ? text('/', latest_.steps) : "", "  objective ",
                 rounded(latest_.objective, 6), "  ", rounded(latest_.seconds, 3), " s      ")
         << std::flush;
    drawn_at_ = latest_.seconds;
    open_ = true;
  }
  void finish() {
    if (!open_) return;
    draw();
    out_ << '\n';
    open_ = false;
  }

  std::ostream& out_;
  Progress latest_;
  double drawn_at_{};
  bool open_{};
};

}  // namespace detail

/// Redraws one line ten times a second. The line ends with the last planned step, or when the callback is destroyed.
inline ProgressCallback progress_bar(std::ostream& out = std::cerr) {
  return [line = std::make_shared<detail::ProgressLine>(out)](const Progress& now) {
    line->update(now);
    return true;
  };
}

}  // namespace gpstack
