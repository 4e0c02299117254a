// The solver for one input: a Kalman filter and smoother, which give the exact posterior in linear time.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "gpstack/inference/series/joint.hpp"
#include "gpstack/inference/series/solver.hpp"

namespace gpstack::detail {

class KalmanSolver final : public Solver {
 public:
  std::unique_ptr<Solver> blank() const override { return std::make_unique<KalmanSolver>(); }
  std::string_view name() const override { return "series"; }
  std::string_view title() const override { return "a SeriesGP"; }
  std::string_view precision() const override { return precision_name<double>; }
  Method method() const override { return Method::filter; }
  void check_kernel(const AnyKernel& kernel) const override {
    if (const auto reason = refusal_of(kernel)) fail(*reason);
  }

  /// The number of states follows the parameters, so `take_inputs` checks again.
  Index width_of(const AnyKernel& kernel) const override { return StateSpace(kernel).states; }
  void check_size(Index rows, Index states, bool with_inverse, double other_bytes) const override {
    check_memory(bytes(rows, states) + product_of(rows, with_inverse ? 48 : 16) + other_bytes,
                 text("a SeriesGP on ", rows, " rows"),
                 "use fewer rows or fewer terms; a Periodic takes about 14 / lengthscale states");
  }
  double bytes(Index rows, Index states) const override { return Smoother::bytes(rows, states, 1); }

  void take_inputs(const AnyKernel& kernel, const Matrix& x, Workers&) override {
    series_.space = std::make_shared<StateSpace>(kernel);
    const StateSpace& space = *series_.space;
    check_size(x.rows(), space.states, false, 0);
    kernel_ = kernel;
    arrange(view(x).col_range(space.column(), 1), {});
    jitter_.unit = 0;
    for (const Summand& summand : space.summands) jitter_.unit += mean_variance(summand);
    if (jitter_.unit == 0) jitter_.unit = 1;
  }

  /// The filter needs the residuals too, so it waits for them.
  void factorise(const AnyKernel&, const Vector& noise, Workers&) override {
    to_time_order(view(noise), series_.noise);
    jitter_.share = 0;
    is_filtered_ = false;
  }
  void expect_gradient(const GradientShape& shape) override { expected_ = shape; }
  bool skip_weights(bool skip) override { return value_only_ = skip; }

  double solve_weights(Matrix& residuals, Workers& workers) override {
    check_memory(Smoother::bytes(residuals.rows(), series_.states(), residuals.cols()),
                 text("a SeriesGP with ", residuals.cols(), " targets"), "fit fewer at a time");
    to_time_order(view(residuals), series_.residuals);
    least_jitter<double>(kernel_.value(), jitter_.unit, jitter_.share, [&](double share) {
      const double more = (share - std::exchange(jitter_.share, share)) * jitter_.unit;
      for (Index i = 0; i < series_.noise.size() && more > 0; ++i) series_.noise(i) += more;
      return filter(series_.first_message(), workers);
    });
    if (!value_only_) adjoints_ = series_.smooth(request(view(residuals), expected_), workers);
    return evidence_.quadratic_form;
  }

  double half_log_determinant() const override { return evidence_.half_log_determinant; }
  std::unique_ptr<InverseCovariance> inverse() const override { return std::make_unique<Inverse>(*this); }
  Jitter jitter() const override { return jitter_; }
  /// Only a tile's covariance is ever solved with.
  double condition_number() const override {
    return static_cast<double>(std::min(series_.noise.size(), series_.line->tile_rows())) / evidence_.least_share;
  }

  void marginals(const Term& term, View<const double> x, MarginalViews out, Scratch& scratch) const override {
    series_marginals(series_, term.number, x, out, scratch);
  }
  void differentiate(const AnyKernel&, View<const double> x, Index, Scratch& scratch, UseMarginals use) const override {
    series_slopes(series_, x, scratch, use);
  }
  Matrix covariance(const AnyKernel& kernel, const Matrix& x) const override {
    return series_covariance(series_, kernel, x);
  }
  std::vector<Matrix> sample(const AnyKernel& kernel, const Matrix& x, const SampleOptions& options) const override {
    Scratch scratch;
    Matrix mean = Matrix::Zero(x.rows(), series_.columns());
    if (!options.prior) series_marginals(series_, {}, view(x), {view(mean)}, scratch);
    return around(mean, series_deviations(series_, kernel, x, options.count * mean.cols(), options));
  }
  /// Queries in one tile share its factor, so blocks are long.
  Index block_rows() const override { return 1024; }
  double operations_per_row(const AnyKernel&) const override {
    return std::pow(static_cast<double>(series_.states() + 64), 2);
  }

  std::optional<Index> time_column(const AnyKernel& kernel) const override { return StateSpace(kernel).column(); }
  Matrix innovations() const override {
    Scratch scratch;
    TileFilter filter(*series_.space, *series_.line, series_.columns(), scratch);
    Matrix z(series_.residuals.rows(), series_.columns());
    for (Index tile = 0, position = 0; tile < series_.line->tiles(); ++tile) {
      series_.replay(filter, tile);
      for (Index i = 0; i < filter.prior.rows; ++i)
        view(z)
            .row_range(row_at(position++), 1)
            .assign_transposed(filter.gains().block(series_.states(), i, z.cols(), 1));
    }
    return z;
  }
  std::unique_ptr<Solver> continued(const Matrix& x, const Vector& noise, Matrix& residuals,
                                    double& quadratic_form) const override {
    const View<const double> times = view(x).col_range(series_.space->column(), 1);
    const Timeline& line = *series_.line;
    const double end = line.time_before(line.times().size());
    if (*std::min_element(times.data, times.data + times.rows) < end) return {};
    auto next = std::make_unique<KalmanSolver>();
    next->series_.space = series_.space;
    next->jitter_ = jitter_;
    next->earliest_ = end;
    next->arrange(times, end);
    next->to_time_order(view(noise), next->series_.noise);
    for (Index i = 0; i < noise.size(); ++i) next->series_.noise(i) += jitter_.share * jitter_.unit;
    next->to_time_order(view(residuals), next->series_.residuals);
    Workers workers;
    if (!next->filter(copy_of(series_.filtered(line.tiles())), workers)) return {};
    next->series_.smooth(next->request(view(residuals)), workers);
    quadratic_form = next->evidence_.quadratic_form;
    return next;
  }
  bool reaches(View<const double> x) const override {
    const double* const times = x.col(series_.space->column());
    return std::all_of(times, times + x.rows, [&](double time) { return time >= earliest_; });
  }

 private:
  class Inverse final : public InverseCovariance {
   public:
    explicit Inverse(const KalmanSolver& solver) : solver_(solver) {}

    void update(Workers&) override {}
    Marginals left_out(const Matrix& residuals, const Vector& noise, Workers& workers) override {
      Marginals others{residuals, Matrix(noise.size(), 1)};
      SmootherRequest request = solver_.request(view(others.mean));
      request.diagonal = view(others.variance);
      if (residuals.cols() == 0 ||
          (solver_.is_filtered_ && solver_.holds(view(solver_.series_.residuals), view(residuals)))) {
        solver_.series_.revisit(request, workers);
      } else {
        solver_.solve_for(residuals, request, workers);
      }
      for (Index i = 0; i < noise.size(); ++i) {
        for (Index c = 0; c < residuals.cols(); ++c)
          others.mean(i, c) = residuals(i, c) - others.mean(i, c) / others.variance(i);
        others.variance(i) = 1 / others.variance(i) - noise(i);
      }
      return others;
    }
    Adjoints pull_back(const AnyKernel&, const Matrix&, const Matrix&, Matrix& shift, const GradientShape& shape,
                       Workers& workers) override {
      Adjoints result = solver_.adjoints(shift, shape, workers);
      // The jitter is a share of the mean of k(x, x), which therefore has an adjoint too.
      for (const Summand& summand : solver_.series_.space->summands) {
        summand.add_gradient(result.trace * solver_.jitter_.share * solver_.mean_variance(summand),
                             result.gradient.data());
      }
      return result;
    }

   private:
    const KalmanSolver& solver_;
  };

  Index row_at(Index position) const { return order_.empty() ? position : order_[to_size(position)]; }
  template <Dense M>
  void to_time_order(View<const double> rows, M& sorted) const {
    resize(sorted, rows.rows, rows.cols);
    for (Index c = 0; c < rows.cols; ++c) {
      for (Index i = 0; i < rows.rows; ++i) sorted(i, c) = rows(row_at(i), c);
    }
  }
  bool holds(View<const double> sorted, View<const double> rows) const {
    bool same = sorted.rows == rows.rows && sorted.cols == rows.cols;
    for (Index c = 0; c < rows.cols; ++c) {
      for (Index i = 0; i < rows.rows && same; ++i) same = sorted(i, c) == rows(row_at(i), c);
    }
    return same;
  }

  /// Sorts the times, unless they are those of the last call. The origin is the first of them if it is not given.
  void arrange(View<const double> times, std::optional<double> origin) {
    const Index tile_rows = series_.space->tile_rows();
    if (!series_.line || !holds(view(series_.line->times()), times)) {
      order_ = std::is_sorted(times.data, times.data + times.rows) ? std::vector<Index>() : order_of(times);
    } else if (series_.line->tile_rows() == tile_rows) {
      return;
    }
    Vector sorted;
    to_time_order(times, sorted);
    const double first = origin.value_or(times.rows > 0 ? sorted(0) : 0);
    series_.line = std::make_shared<Timeline>(std::move(sorted), first, tile_rows);
  }

  double mean_variance(const Summand& summand) const {
    const Vector& times = series_.line->times();
    double total = 0;
    for (Index i = 0; i < times.size() && summand.degree > 0; ++i) total += std::pow(summand.amplitude(times(i)), 2);
    return summand.degree > 0 ? total / static_cast<double>(std::max<Index>(times.size(), 1)) : summand.weight;
  }

  bool filter(const Matrix& message, Workers& workers) {
    const std::optional<FilterSums> found = series_.filter(message, workers);
    if (found) evidence_ = *found;
    return is_filtered_ = found.has_value();
  }
  SmootherRequest request(View<double> weights, const GradientShape& shape = {}) const {
    return {weights, {}, order_.empty() ? nullptr : order_.data(), shape};
  }

  /// Filters and smooths other residuals, under the same covariance.
  InverseCovariance::Adjoints solve_for(const Matrix& residuals, const SmootherRequest& wanted,
                                        Workers& workers) const {
    Smoother other({series_.space, series_.line, series_.noise});
    to_time_order(view(residuals), other.residuals);
    if (!other.filter(other.first_message(), workers)) fail<NumericalError>("the covariance is not positive definite");
    return other.smooth(wanted, workers);
  }

  /// A shift is a second column of residuals, whose weights are u.
  InverseCovariance::Adjoints adjoints(Matrix& shift, const GradientShape& shape, Workers& workers) const {
    if (shift.cols() == 0) return shape == expected_ ? adjoints_ : series_.revisit(request({}, shape), workers);
    Matrix both(shift.rows(), 2);
    for (Index i = 0; i < shift.rows(); ++i) both(row_at(i), 0) = series_.residuals(i);
    view(both).col_range(1, 1).assign(view(shift));
    SmootherRequest wanted = request(view(both), shape);
    wanted.mixing = Matrix{{1, 1}, {1, 0}};
    InverseCovariance::Adjoints result = solve_for(both, wanted, workers);
    view(shift).assign(view(both).col_range(1, 1));
    return result;
  }

  Smoother series_;
  /// The row at each position in time. It is empty if they came in order.
  std::vector<Index> order_;
  /// A solver that continues another knows nothing of the times before this one.
  double earliest_{-HUGE_VAL};
  std::optional<AnyKernel> kernel_;
  Jitter jitter_;
  FilterSums evidence_;
  GradientShape expected_;
  bool value_only_{};
  /// Whether the series has been filtered since it was last factorised.
  bool is_filtered_{};
  InverseCovariance::Adjoints adjoints_;
};

template <class>
std::shared_ptr<const Solver> series_solver() {
  return std::make_shared<KalmanSolver>();
}

}  // namespace gpstack::detail
