// A whole function drawn from a model.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "gpstack/inference/common/marginals.hpp"

namespace gpstack {
namespace detail {

/// Copies a row or a column into `point`, which has the size that it must have, without allocating.
template <Dense X>
void take_point(const X& x, View<double> point, std::string_view taker, bool nan_is_missing = false) {
  if (x.size() != point.cols || std::min(x.rows(), x.cols()) != 1)
    fail(taker, ": x is ", x.rows(), " x ", x.cols(), "; give one point, a vector of ", point.cols);
  // An expression such as A * x has no entries until it is assigned. A product is written straight into place.
  Eigen::Map<Matrix>(point.data, x.rows(), x.cols()).noalias() = x.derived().matrix().template cast<double>();
  check_finite(point, "x", nan_is_missing);
}

}  // namespace detail

/// One draw of the latent functions f, from `sample_functions`. It gives the same value whenever it is asked at the
/// same point, at a cost that does not depend on earlier calls. It outlives its model, a copy is cheap, and any number
/// of threads may call it at once.
class FunctionDraw {
 public:
  FunctionDraw(std::shared_ptr<const detail::Path> path, const detail::Posterior& of)
      : path_(std::move(path)),
        inputs_(of.head.inputs()),
        latents_(of.head.latents()),
        kinked_(of.regularity().without_gradient) {}

  /// The values at the rows of X, as rows × latents. One point may also be given as a column.
  template <Dense X>
  Matrix operator()(const X& x) const {
    const Matrix& points = detail::to_matrix(x);
    const bool is_column = points.cols() == 1 && points.rows() == inputs_;
    return at_rows(is_column ? View<const double>{points.data(), 1, inputs_, 1} : view(points));
  }

  // These take one point, as a row or a column. A thread allocates only in its first call of each kind.
  template <Dense X>
  void value(const X& x, Vector& result) const {
    at_point(x, &result, nullptr);
  }
  /// The Jacobian is latents × inputs.
  template <Dense X>
  void gradient(const X& x, Matrix& jacobian) const {
    at_point(x, nullptr, &jacobian);
  }
  template <Dense X>
  void gradient(const X& x, Vector& result, Matrix& jacobian) const {
    at_point(x, &result, &jacobian);
  }

 private:
  static Scratch& own_scratch() {
    thread_local Scratch scratch;
    return scratch;
  }
  static void check(View<const double> result) {
    if (!result.all_finite())
      detail::fail<NumericalError>("FunctionDraw: the result is not finite; the kernel or the mean is undefined at x");
  }

  template <Dense X>
  void at_point(const X& x, Vector* result, Matrix* jacobian) const {
    if (jacobian != nullptr) detail::check_smooth("FunctionDraw::gradient", kinked_);
    Scratch& scratch = own_scratch();
    const Scratch::Frame frame(scratch);
    const detail::FlushSubnormals flush;
    const View<double> point = scratch.matrix<double>(1, inputs_);
    const View<double> values = scratch.matrix<double>(1, latents_);
    detail::take_point(x, point, "FunctionDraw");
    if (jacobian != nullptr) detail::resize(*jacobian, latents_, inputs_);
    path_->evaluate(point, values, jacobian != nullptr ? view(*jacobian) : View<double>{}, scratch);
    check(values);
    if (jacobian != nullptr) check(view(*jacobian));
    if (result == nullptr) return;
    detail::resize(*result, latents_);
    view(*result).assign_transposed(values);
  }

  Matrix at_rows(View<const double> x) const {
    constexpr Index step = 32;
    detail::check_inputs(x, inputs_);
    detail::check_result_memory(x.rows, latents_);
    Matrix result(x.rows, latents_);
    detail::Workers().run(detail::divide_up(x.rows, step), detail::product_of(x.rows, 3e4), [&](Index block, Scratch&) {
      Scratch& scratch = own_scratch();
      const Scratch::Frame frame(scratch);
      const View<double> point = scratch.matrix<double>(1, inputs_);
      const View<double> values = scratch.matrix<double>(1, latents_);
      for (Index i = block * step; i < std::min(x.rows, (block + 1) * step); ++i) {
        point.assign(x.row_range(i, 1));
        path_->evaluate(point, values, {}, scratch);
        view(result).row_range(i, 1).assign(values);
      }
    });
    check(view(result));
    return result;
  }

  std::shared_ptr<const detail::Path> path_;
  Index inputs_;
  Index latents_;
  /// The kernel, if any, whose draws have no slope.
  std::optional<std::string> kinked_;
};

}  // namespace gpstack
