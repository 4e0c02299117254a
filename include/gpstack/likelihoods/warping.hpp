// The monotone map of `WarpedGaussian`, from a target y to the value z that has Gaussian noise.
//
// It has two stages. The first removes the bounds, and is the inverse of a softened clip:
//
//   t = log(exp((y − lower) / c) − 1) − log(1 − exp((y − upper) / c))
//
// It is straight further than the softness c from a bound, and a logarithm nearer to it. The second draws in the tails:
//
//   z = asinh((t − b) / a)
//
// It is straight within the width a of the centre b, and a logarithm beyond. Each stage is then shifted and scaled so
// that two anchors stay where they are. So z keeps the units of y, and a straight warp is the identity.
#pragma once

#include <algorithm>
#include <cmath>

#include "gpstack/core/special.hpp"
#include "gpstack/likelihoods/site.hpp"

namespace gpstack::detail {

/// What a warp does not learn.
struct WarpFrame {
  /// The ends of its domain, which lie just outside the targets' bounds. They may be infinite.
  double lower{};
  double upper{};
  double low_anchor{};
  double high_anchor{};
  /// It is added to the width, so that the warp cannot put a spike of density on targets that are tied.
  double least_width{};
};

template <Differentiable S>
class Warping {
 public:
  Warping(const WarpFrame& frame, const S& softness, const S& centre, const S& width)
      : frame_(frame), softness_(softness), centre_(centre), width_(width + frame.least_width) {
    const double span = frame.high_anchor - frame.low_anchor;
    first_origin_ = unclipped(frame.low_anchor);
    first_gain_ = span / (unclipped(frame.high_anchor) - first_origin_);
    second_origin_ = drawn_in(S(frame.low_anchor));
    second_gain_ = span / (drawn_in(S(frame.high_anchor)) - second_origin_);
  }

  WarpedTarget<S> operator()(double y) const {
    using std::log;
    const S t = frame_.low_anchor + (unclipped(y) - first_origin_) * first_gain_;
    const S x = (t - centre_) / width_;
    return {frame_.low_anchor + (drawn_in(t) - second_origin_) * second_gain_,
            log(unclipped_slope(y) * first_gain_ * second_gain_ / width_) - 0.5 * log(1 + x * x)};
  }

  /// The y whose warp is z. It carries no derivatives.
  double inverse(double z) const {
    const double h = value_of(second_origin_) + (z - frame_.low_anchor) / value_of(second_gain_);
    const double scaled = value_of(centre_) + value_of(width_) * std::sinh(std::clamp(h, -150.0, 150.0));
    const double t = value_of(first_origin_) + (scaled - frame_.low_anchor) / value_of(first_gain_);
    const double c = value_of(softness_);
    if (!has_lower()) return has_upper() ? frame_.upper - c * softplus(-t) : t;
    if (!has_upper()) return frame_.lower + c * softplus(t);
    const double range = (frame_.upper - frame_.lower) / c;
    if (t > range / 2) return frame_.upper - c * (softplus(range - t) - softplus(-t));
    return frame_.lower + c * (softplus(t) - softplus(t - range));
  }

 private:
  bool has_lower() const { return std::isfinite(frame_.lower); }
  bool has_upper() const { return std::isfinite(frame_.upper); }

  S unclipped(double y) const {
    using std::expm1;
    using std::log;
    if (!has_lower() && !has_upper()) return y;
    S t = (y - (has_lower() ? frame_.lower : frame_.upper)) / softness_;
    if (has_lower()) t = t + log(-expm1((frame_.lower - y) / softness_));
    if (has_upper()) t = t - log(-expm1((y - frame_.upper) / softness_));
    return t;
  }
  S unclipped_slope(double y) const {
    using std::exp;
    using std::expm1;
    if (!has_lower() && !has_upper()) return 1;
    S sum = 1;
    for (const double gap : {frame_.lower - y, y - frame_.upper}) {
      if (std::isfinite(gap)) sum = sum - exp(gap / softness_) / expm1(gap / softness_);
    }
    return sum / softness_;
  }
  S drawn_in(const S& t) const {
    const S x = (t - centre_) / width_;
    return std::asinh(value_of(x)) + slope_in(x, 1 / std::hypot(1.0, value_of(x)));
  }

  WarpFrame frame_;
  S softness_;
  S centre_;
  S width_;
  S first_origin_{};
  S first_gain_{};
  S second_origin_{};
  S second_gain_{};
};

}  // namespace gpstack::detail
