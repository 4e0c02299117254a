// What a mean is, and the holder through which models use one.
#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <utility>

#include "gpstack/core/erased.hpp"
#include "gpstack/core/scales.hpp"
#include "gpstack/core/scratch.hpp"
#include "gpstack/parameters/parameter_list.hpp"

namespace gpstack {

/// What a mean learns of its task. As for a kernel, `initialize` may be called again, and keeps values that are set.
struct MeanStart {
  Scales inputs{};
  /// Where each of the mean's outputs should lie, and its unit.
  Scales outputs{};
};

/// `add` adds m(x) to f, with a row for each point and a column for each output. `add_backward` takes the adjoint of f
/// and adds to the gradient, and to `dx` unless that is empty. A mean whose slopes do not depend on x may say so by
/// `static constexpr bool affine = true`, which allows some results in closed form.
template <class M>
concept Mean = Visitable<M> && std::copy_constructible<M> &&
               requires(M& mean, const M& fixed, const MeanStart& start, View<const double> in, View<double> out,
                        Gradient gradient, Scratch& scratch) {
                 mean.initialize(start);
                 { fixed.describe() } -> std::convertible_to<std::string>;
                 fixed.add(/*x*/ in, /*f*/ out, scratch);
                 fixed.add_backward(/*x*/ in, /*df*/ in, /*dx*/ out, gradient, scratch);
               };

namespace detail {

struct MeanInterface {
  virtual ~MeanInterface() = default;
  virtual std::unique_ptr<MeanInterface> clone() const = 0;
  virtual void visit(const Visitor&) = 0;
  virtual void initialize(const MeanStart&) = 0;
  virtual std::string describe() const = 0;
  virtual bool is_affine() const = 0;
  virtual void add(View<const double> x, View<double> f, Scratch&) const = 0;
  virtual void add_backward(View<const double> x, View<const double> df, View<double> dx, Gradient, Scratch&) const = 0;
};

template <Mean M>
struct MeanHolder final : MeanInterface {
  explicit MeanHolder(M from) : mean(std::move(from)) {}

  std::unique_ptr<MeanInterface> clone() const override { return std::make_unique<MeanHolder>(mean); }
  void visit(const Visitor& visitor) override { mean.visit(visitor); }
  void initialize(const MeanStart& start) override { mean.initialize(start); }
  std::string describe() const override { return mean.describe(); }
  bool is_affine() const override {
    return requires { requires M::affine; };
  }
  void add(View<const double> x, View<double> f, Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    mean.add(x, f, scratch);
  }
  void add_backward(View<const double> x, View<const double> df, View<double> dx, Gradient gradient,
                    Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    mean.add_backward(x, df, dx, gradient, scratch);
  }

  M mean;
};

using AnyMean = Erased<MeanInterface>;

template <Mean M>
AnyMean erase_mean(M mean) {
  return AnyMean(std::make_unique<MeanHolder<M>>(std::move(mean)));
}

}  // namespace detail
}  // namespace gpstack
