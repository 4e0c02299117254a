// Hamiltonian Monte Carlo in a box, with a step size and a diagonal mass that adapt during the warm-up (Neal 2011).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "gpstack/core/function_ref.hpp"
#include "gpstack/core/random.hpp"
#include "gpstack/core/scales.hpp"

namespace gpstack::detail {

struct Chain {
  std::vector<Vector> draws{};
  /// The mean probability of accepting a trajectory, after the warm-up.
  double acceptance{};
  /// The largest R̂ of any coordinate between the chain's two halves. It is near 1 if the chain has mixed.
  double split_r{};
};

class Hmc {
 public:
  /// It returns the log density, or −∞ where there is none, and writes the gradient.
  using Density = FunctionRef<double(const Vector&, Vector&)>;

  /// The start should be near a mode. `widest` bounds each coordinate's deviation, as its prior's does.
  Hmc(Density density, Vector start, Vector lower, Vector upper, const Vector& widest, std::uint64_t key)
      : density_(density), lower_(std::move(lower)), upper_(std::move(upper)), scale_(widest), random_(key) {
    here_.point = std::move(start);
    here_.value = density_(here_.point, here_.gradient);
    for (Index i = 0; i < scale_.size() && std::isfinite(here_.value); ++i)
      scale_(i) = std::min(widest(i), width_along(i));
  }

  Chain sample(Index count) {
    Chain chain;
    // The curvature at a mode says little of a plateau beside it, so the masses are taken again from the first draws.
    const Vector seen = Scales::of(run(50, true, chain)).spread;
    for (Index i = 0; i < scale_.size() && chain.acceptance > 0.2; ++i)
      scale_(i) = std::sqrt(0.8 * seen(i) * seen(i) + 0.2 * scale_(i) * scale_(i));
    run(30, true, chain);
    const Index spacing = std::max<Index>(divide_up(128, count), 2);
    const Matrix visited = run(count * spacing, false, chain);
    for (Index n = 1; n <= count; ++n)
      chain.draws.emplace_back(transposed(view(visited).row_range(n * spacing - 1, 1)));

    const Index half = visited.rows() / 2;
    const Scales first = Scales::of(copy_of(view(visited).row_range(0, half)));
    const Scales second = Scales::of(copy_of(view(visited).row_range(half, half)));
    for (Index i = 0; i < scale_.size(); ++i) {
      const double ratio = (first.centre(i) - second.centre(i)) / std::hypot(first.spread(i), second.spread(i));
      chain.split_r = std::max(chain.split_r, std::sqrt(1 + ratio * ratio));
    }
    return chain;
  }

 private:
  struct State {
    Vector point{};
    Vector gradient{};
    double value{};
  };

  /// The deviation of a Gaussian with the density's curvature along one coordinate; infinite if it does not curve down.
  double width_along(Index i) const {
    State beside = here_;
    const double step = upper_(i) - here_.point(i) > here_.point(i) - lower_(i) ? 1e-3 : -1e-3;
    beside.point(i) += step;
    if (!std::isfinite(density_(beside.point, beside.gradient))) return std::abs(step);
    const double curvature = (here_.gradient(i) - beside.gradient(i)) / step;
    return curvature > 0 ? 1 / std::sqrt(curvature) : HUGE_VAL;
  }

  /// Returns the point after each trajectory, as a row. While `adapting`, the step seeks an acceptance of 0.8.
  Matrix run(Index trajectories, bool adapting, Chain& chain) {
    Matrix visited(trajectories, scale_.size());
    chain.acceptance = 0;
    for (Index t = 0; t < trajectories; ++t) {
      const double acceptance = trajectory();
      chain.acceptance += acceptance / static_cast<double>(trajectories);
      if (adapting)
        step_ = std::min(1.2, step_ * std::exp(2 * (acceptance - 0.8) / std::sqrt(static_cast<double>(t + 2))));
      view(visited).row_range(t, 1).assign_transposed(view(here_.point));
    }
    return visited;
  }

  /// Takes leapfrog steps for about two deviations, accepts or rejects them, and returns the probability of accepting.
  /// The step varies at random, which avoids cycles and lets the chain into narrow regions.
  double trajectory() {
    constexpr double most_steps = 16;
    const double step = step_ * (0.4 + 0.9 * random_.uniform());
    const auto steps = static_cast<Index>(std::min(std::ceil(2 / step_), most_steps));
    Vector momentum(scale_.size());
    for (Index i = 0; i < momentum.size(); ++i) momentum(i) = random_.normal();
    const double before = here_.value - 0.5 * dot(momentum, momentum);
    State next = here_;
    double gain = 0;
    // A trajectory that has lost this much has diverged.
    for (Index n = 0; n < steps && gain > -200; ++n) {
      for (Index i = 0; i < momentum.size(); ++i) {
        momentum(i) += 0.5 * step * scale_(i) * next.gradient(i);
        double& x = next.point(i) += step * scale_(i) * momentum(i);
        if (x >= lower_(i) && x <= upper_(i)) continue;
        // It bounces off the walls, however many times.
        const double wall = x < lower_(i) ? lower_(i) : upper_(i);
        const double width = upper_(i) - lower_(i);
        const double beyond = width > 0 ? std::fmod(std::abs(x - wall), 2 * width) : 0;
        x = wall - std::copysign(beyond > width ? 2 * width - beyond : beyond, x - wall);
        if (beyond <= width) momentum(i) = -momentum(i);
      }
      next.value = density_(next.point, next.gradient);
      if (!std::isfinite(next.value)) return 0;
      for (Index i = 0; i < momentum.size(); ++i) momentum(i) += 0.5 * step * scale_(i) * next.gradient(i);
      gain = next.value - 0.5 * dot(momentum, momentum) - before;
    }
    const double acceptance = gain > -200 ? std::exp(std::min(gain, 0.0)) : 0;
    if (random_.uniform() < acceptance) here_ = std::move(next);
    return acceptance;
  }

  Density density_;
  Vector lower_;
  Vector upper_;
  /// Each coordinate's deviation, which is its mass to the power −½.
  Vector scale_;
  double step_{0.3};
  State here_;
  Random random_;
};

}  // namespace gpstack::detail
