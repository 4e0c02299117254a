// A kernel's covariances within several small sets of points, one set in each lane, and their backward pass.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "gpstack/core/order.hpp"
#include "gpstack/inference/neighbours/metric.hpp"
#include "gpstack/kernels/inspection.hpp"
#include "gpstack/kernels/matern.hpp"
#include "gpstack/kernels/on.hpp"
#include "gpstack/kernels/rbf.hpp"
#include "gpstack/linalg/lanes.hpp"

namespace gpstack::detail {

/// A small triangle is filled in bands of so many columns, so that little is computed above its diagonal.
inline Index narrow_band() { return std::max<Index>(8, 2 * lane_count()); }

/// Matérn and RBF terms are computed across the lanes, from squared differences that they share. Any other term goes
/// through its own tiles, a lane at a time, which takes a few times as long.
class LaneKernel {
 public:
  /// What the forward pass keeps for the backward one. It lives in scratch memory.
  struct Trace {
    /// Row i · lanes + lane is point i of that lane. The terms read the points, which are the inputs after any shear.
    View<double> inputs{};
    View<double> points{};
    /// These have a row for each value of the triangle. The first has a column for each input, and the second has the
    /// profile and its slope for each radial term.
    View<double> squares{};
    View<double> profiles{};
  };

  LaneKernel() = default;
  LaneKernel(const AnyKernel& kernel, Index columns) : units_(Vector::Zero(columns)) {
    if (const Sheared* const outer = kernel.as<Sheared>()) sheared_ = *outer;
    for (AnyKernel& term : terms_of(under_shear(kernel))) {
      if (!add_radial(term, first_indices(columns))) others_.push_back(std::move(term));
    }
    for (Radial& term : radial_) {
      for (Index c = 0; c < std::ssize(term.columns); ++c)
        term.weights.push_back(std::pow(term.lengthscale(c) * units_(term.columns[to_size(c)]), -2));
    }
  }

  /// Overwrites the triangle of k.
  Trace fill(View<double> inputs, const LaneMatrix& k, Scratch& scratch) const {
    const Index values = k.start_of(k.size);
    const View<double> points = sheared_ ? sheared(inputs, sheared_->shear, sheared_->origin, scratch) : inputs;
    Trace trace{inputs, points};
    std::fill_n(k.data, values, 0.0);
    if (!radial_.empty()) {
      trace.squares = squared_differences(points, k, scratch);
      trace.profiles = scratch.matrix<double>(values, 2 * std::ssize(radial_));
    }
    for (Index t = 0; const Radial& term : radial_)
      term.add(term, trace.squares, trace.profiles.col_range(2 * t++, 2), k.data);
    for (Index lane = 0; lane < k.lanes && !others_.empty(); ++lane) {
      const Scratch::Frame frame(scratch);
      const View<double> x = points_of(points, k, lane, scratch);
      const View<double> own = scratch.matrix<double>(k.size, k.size);
      for (const AnyKernel& term : others_) {
        fill_lower<double>(term, features_of<double>(term, x, scratch), own, scratch, narrow_band());
        each_entry(k, lane, [&](Index i, Index j, double& entry) { entry += own(i, j); });
      }
    }
    return trace;
  }

  /// Adds to the gradient. An entry of dk below the diagonal stands for its mirror image too.
  void backward(const Trace& trace, const LaneMatrix& dk, Gradient gradient, Scratch& scratch) const {
    const Index values = dk.start_of(dk.size);
    const View<double> dpoints =
        sheared_ ? scratch.zeros<double>(trace.points.rows, trace.points.cols) : View<double>{};
    for (Index t = 0; const Radial& term : radial_) {
      const View<double> profile = trace.profiles.col_range(2 * t, 1);
      const View<double> slope = trace.profiles.col_range(2 * t++ + 1, 1);
      add_transposed_product<double>(&gradient(term.variance), profile, dk.data, 1);
      multiply_entries<double>(slope, slope, {dk.data, values, 1, values});
      for (Index c = 0; c < std::ssize(term.columns); ++c) {
        const Index d = term.columns[to_size(c)];
        const double scale = 2 * term.variance() * term.weights[to_size(c)];
        add_transposed_product<double>(&gradient(term.lengthscale, c), trace.squares.col_range(d, 1), slope.data,
                                       -scale / term.lengthscale(c));
        // No shear moves the first column.
        if (dpoints && d > 0)
          pull_points(trace.points.col(d), slope.data, dk.size, scale * units_(d) * units_(d), dpoints.col(d));
      }
    }
    for (Index lane = 0; lane < dk.lanes && !others_.empty(); ++lane) {
      const Scratch::Frame frame(scratch);
      const View<double> x = points_of(trace.points, dk, lane, scratch);
      const View<double> dx = dpoints ? scratch.zeros<double>(x.rows, x.cols) : dpoints;
      const View<double> own = scratch.matrix<double>(dk.size, dk.size);
      for (const AnyKernel& term : others_) {
        const View<double> f = features_of<double>(term, x, scratch);
        const View<double> df = scratch.zeros<double>(f.rows, f.cols);
        each_entry(dk, lane, [&](Index i, Index j, double& entry) { own(i, j) = entry; });
        fill_lower_backward<double>(term, f, own, df, gradient, scratch, narrow_band());
        term.features_backward<double>(x, f, df, dx, gradient, scratch);
      }
      for (Index d = 0; d < dx.cols; ++d) {
        for (Index i = 0; i < dx.rows; ++i) dpoints(i * dk.lanes + lane, d) += dx(i, d);
      }
    }
    if (sheared_) shear_backward(trace.inputs, sheared_->shear, sheared_->origin, dpoints, {}, gradient);
  }

 private:
  /// variance · φ(r²), where r² = Σ weights · squares over its columns.
  struct Radial {
    void (*add)(const Radial&, View<const double> squares, View<double> profile, double* k){};
    Parameter variance{};
    Parameter lengthscale{};
    std::vector<Index> columns{};
    std::vector<double> weights{};
  };

  template <class P>
  static void add_profile(const Radial& term, View<const double> squares, View<double> profile, double* k) {
    const auto body = [=, columns = std::span(term.columns), weights = term.weights.data(),
                       variance = term.variance()]<class S>(S strip) GPSTACK_INLINE {
      ValueOf<S> r2 = 0.0;
      for (std::size_t c = 0; c < columns.size(); ++c) r2 = fma(strip.load(squares.col(columns[c])), weights[c], r2);
      const auto value = P{}.value(r2);
      strip.store(profile.col(1), P{}.slope(r2, value));
      strip.store(profile.col(0), value);
      strip.add(k, value * variance);
    };
    // The exponential is one long chain of products, so it takes four registers to keep the processor busy.
    dispatch<double>([&body, rows = squares.rows]<class Isa>(Isa) GPSTACK_INLINE {
      const auto own = body;
      Index first = 0;
      for (; first + 4 * Isa::lanes <= rows; first += 4 * Isa::lanes) own(Strip<Isa, 4, false>{first});
      for (; first < rows; first += Isa::lanes) own(Strip<Isa, 1, false>{first});
    });
  }

  /// Takes the kernel as a radial term if it can. It asks for the type and not the traits, since it relies on how the
  /// built-in kernels turn their parameters into features.
  bool add_radial(const AnyKernel& kernel, const std::vector<Index>& columns) {
    if (const On* const selection = kernel.as<On>())
      return add_radial(selection->kernel(), selected_columns(selection->traits(), columns));
    Radial term;
    const auto offer = [&]<class P>(P) {
      if (const auto* const own = kernel.as<Stationary<P>>())
        term = {add_profile<P>, own->variance, own->lengthscale, columns};
    };
    offer(MaternProfile<1>{});
    offer(MaternProfile<3>{});
    offer(MaternProfile<5>{});
    offer(MaternProfile<7>{});
    offer(RbfProfile{});
    if (term.add == nullptr) return false;
    for (Index c = 0; const Index column : columns)
      units_(column) = std::max(units_(column), 1 / term.lengthscale(c++));
    radial_.push_back(std::move(term));
    return true;
  }

  View<double> squared_differences(View<double> points, const LaneMatrix& shape, Scratch& scratch) const {
    const View<double> squares = scratch.matrix<double>(shape.start_of(shape.size), points.cols);
    dispatch<double>([=, units = units_.data()]<class Isa>(Isa) GPSTACK_INLINE {
      for (Index d = 0; d < points.cols; ++d) {
        const Lanes<Isa> x{points.col(d)};
        const Lanes<Isa> out{squares.col(d)};
        const Pack<Isa, 1> unit = units[d];
        for (Index i = 0, at = 0; i < shape.size && units[d] > 0; ++i) {
          const auto own = x[i];
          for (Index j = 0; j <= i; ++j) {
            const auto difference = (own - x[j]) * unit;
            out.set(at++, difference * difference);
          }
        }
      }
    });
    return squares;
  }

  /// dxᵢ += scale · Σⱼ wᵢⱼ (xᵢ − xⱼ) in each lane, for the symmetric w whose triangle is given.
  static void pull_points(double* points, double* triangle, Index size, double scale, double* adjoints) {
    dispatch<double>([=]<class Isa>(Isa) GPSTACK_INLINE {
      const Lanes<Isa> x{points};
      const Lanes<Isa> dx{adjoints};
      for (Index i = 0; i < size; ++i) {
        const Lanes<Isa> w{triangle + Isa::lanes * i * (i + 1) / 2};
        const auto own = x[i];
        auto total = dx[i];
        for (Index j = 0; j < i; ++j) {
          const auto pull = (own - x[j]) * scale * w[j];
          total = total + pull;
          dx.set(j, dx[j] - pull);
        }
        dx.set(i, total);
      }
    });
  }

  static View<double> points_of(View<const double> points, const LaneMatrix& shape, Index lane, Scratch& scratch) {
    const View<double> x = scratch.matrix<double>(shape.size, points.cols);
    for (Index d = 0; d < x.cols; ++d) {
      for (Index i = 0; i < x.rows; ++i) x(i, d) = points(i * shape.lanes + lane, d);
    }
    return x;
  }
  template <class Body>
  static void each_entry(const LaneMatrix& matrix, Index lane, const Body& body) {
    for (Index i = 0, at = lane; i < matrix.size; ++i) {
      for (Index j = 0; j <= i; ++j, at += matrix.lanes) body(i, j, matrix.data[at]);
    }
  }

  std::optional<Sheared> sheared_;
  std::vector<Radial> radial_;
  std::vector<AnyKernel> others_;
  /// Differences are multiplied by these before they are squared, so that no unit of the inputs overflows. A column
  /// that no radial term reads has 0.
  Vector units_;
};

}  // namespace gpstack::detail
