// One step of all of a deep GP's parameters along a gradient, on all threads.
#pragma once

#include <vector>

#include "gpstack/inference/variational/natural_gradient.hpp"
#include "gpstack/inference/variational/variational.hpp"
#include "gpstack/optimize/adam.hpp"
#include "gpstack/optimize/coordinates.hpp"

namespace gpstack::detail {

/// Moves each learned parameter in one of three ways: the last layer's q by a natural gradient, matrices with no unit,
/// sign or bounds by Adam in place, and the rest by Adam in their coordinates. It points into the parameters, whose
/// shapes must not change while it lives.
class Update {
 public:
  /// With `natural`, the last layer's q takes natural-gradient steps, unless it is fixed or constrained.
  Update(const ParameterList& parameters, LayerParts& last, bool natural, bool gaussian)
      : last_(last), least_pivot_(gaussian ? 0 : 0.5) {
    const auto is_plain = [](const Named& entry) {
      const Parameter& p = *entry.parameter;
      return entry.learned() && !entry.logarithmic() && !p.has_unit() && !p.rules().bounded();
    };
    const auto is_last_q = [&](const Named& entry) {
      return entry.parameter == &last.q_mean || entry.parameter == &last.q_root;
    };
    for (const Named& entry : parameters) natural = natural && (!is_last_q(entry) || is_plain(entry));
    natural_outputs_ = natural ? last.width() : 0;
    operations_ = product_of(natural_outputs_, 2, last.size(), last.size(), last.size());

    for (const Named& entry : parameters) {
      if (!entry.learned() || (natural && is_last_q(entry))) continue;
      operations_ += product_of(entry.parameter->size(), is_plain(entry) ? 50 : 500);
      const View<double> all = view(entry.parameter->mutable_value());
      const Index step = entry.role.triangular ? all.rows : all.cols;
      for (Index j = 0; j < all.cols && is_plain(entry); j += step) {
        blocks_.push_back({all.col_range(j, step), entry.parameter->slot() + j * all.rows, entry.role.triangular});
      }
      if (!is_plain(entry)) append_coordinates(coordinates_, entry);
    }
  }

  void apply(const Vector& gradient, const AdamStep& adam, double natural_size, Training& training, Workers& workers) {
    constexpr Index piece = 512;
    const double* const g = gradient.data();
    double* const first = training.first_moment.data();
    double* const second = training.second_moment.data();
    const Index pieces = divide_up(std::ssize(coordinates_), piece);
    workers.run(natural_outputs_ + pieces + std::ssize(blocks_), operations_, [&](Index task, Scratch& scratch) {
      if (task < natural_outputs_) return step_naturally(task, g, natural_size, scratch);
      task -= natural_outputs_;
      if (task >= pieces) {
        const Block& block = blocks_[to_size(task - pieces)];
        return adam.ascend(block.values, g + block.slot, first + block.slot, second + block.slot, block.lower);
      }
      const Range range = Range::piece(task, piece, std::ssize(coordinates_));
      for (Index i = range.first; i < range.end(); ++i) {
        const Coordinate& c = coordinates_[to_size(i)];
        const double now = c.get();
        // Adam would magnify mere rounding into a step, which can land on a kernel's kink.
        const double slope = std::abs(c.slope(g)) > 1e-7 ? c.slope(g) : 0;
        const double next = now + adam.move(slope, first[c.slot], second[c.slot]);
        c.set(std::clamp(next, std::min(c.lower, now), std::max(c.upper, now)));
      }
    });
  }

 private:
  /// Values that are their own coordinates, which Adam moves in place.
  struct Block {
    View<double> values{};
    Index slot{};
    bool lower{};
  };

  void step_naturally(Index output, const double* gradient, double size, Scratch& scratch) const {
    const Index m = last_.size();
    natural_step(view(last_.q_mean.mutable_value()).col_range(output, 1),
                 view(last_.q_root.mutable_value()).col_range(output * m, m),
                 {gradient + last_.q_mean.slot() + output * m, m, 1, m},
                 {gradient + last_.q_root.slot() + output * m * m, m, m, m}, size, least_pivot_, scratch);
  }

  LayerParts& last_;
  double least_pivot_;
  Index natural_outputs_{};
  double operations_{};
  std::vector<Block> blocks_;
  std::vector<Coordinate> coordinates_;
};

}  // namespace gpstack::detail
