// The solver that conditions each row on its nearest earlier rows (Vecchia 1988).
//
// With the rows in a random order, p(r) = Π p(rᵢ | all earlier rows). Keeping only the nearest of those in each factor
// leaves a Gaussian whose inverse covariance is sparse, and that stands in for C⁻¹. It is exact if none is dropped.
#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "gpstack/inference/neighbours/passes.hpp"
#include "gpstack/inference/neighbours/predictions.hpp"
#include "gpstack/inference/neighbours/solver.hpp"

namespace gpstack::detail {

/// What all the solvers of one model have in common.
class NeighbourSetup {
 public:
  explicit NeighbourSetup(const NeighbourOptions& options)
      : neighbours(checked(options.neighbours, "neighbours")),
        prediction_neighbours(
            checked(options.prediction_neighbours.value_or(2 * neighbours), "prediction_neighbours")) {}

  /// The search for neighbours costs more than the evidence, so the last graph serves again while some solver holds it.
  std::shared_ptr<const NeighbourGraph> graph_for(const Matrix& x, const NeighbourGraph::Plan& plan,
                                                  Workers& workers) const {
    std::unique_lock lock(mutex_);
    std::shared_ptr<const NeighbourGraph> graph = last_.lock();
    lock.unlock();
    if (graph && graph->plan == plan) return graph;
    graph = std::make_shared<NeighbourGraph>(x, plan, neighbours, workers);
    lock.lock();
    last_ = graph;
    return graph;
  }

  const Index neighbours;
  const Index prediction_neighbours;

 private:
  static Index checked(Index count, std::string_view name) {
    if (count < 1 || count >= rank_limit)
      fail(name, " is ", count, "; give a number from 1 to ", rank_limit - 1, ", such as 30");
    return count;
  }

  mutable std::mutex mutex_;
  mutable std::weak_ptr<const NeighbourGraph> last_;
};

class VecchiaSolver final : public NeighbourPredictions {
 public:
  /// With a metric given, the neighbours do not follow the kernel's lengthscales, and it does not predict.
  explicit VecchiaSolver(std::shared_ptr<const NeighbourSetup> setup, std::optional<Metric> held = {},
                         bool sampled = false)
      : NeighbourPredictions(setup->neighbours, setup->prediction_neighbours),
        setup_(std::move(setup)),
        held_(std::move(held)),
        sampled_(sampled) {}

  std::unique_ptr<Solver> blank() const override { return std::make_unique<VecchiaSolver>(setup_, held_, sampled_); }
  std::string_view name() const override { return "neighbours"; }
  std::string_view title() const override { return "a NeighbourGP"; }
  Method method() const override { return Method::approximation; }
  std::string_view precision() const override { return precision_name<double>; }
  Settings settings() const override {
    return {{"neighbours", neighbours_}, {"prediction_neighbours", prediction_neighbours_}};
  }
  std::shared_ptr<const Solver> with_settings(const Settings& values) const override {
    return std::make_shared<VecchiaSolver>(
        std::make_shared<NeighbourSetup>(NeighbourOptions{values[0].second, values[1].second}));
  }

  /// Each thread has a few triangles for each lane and feature. A fit holds two graphs when the metric moves, and rows
  /// that are left out have lists of their own.
  void check_size(Index rows, Index features, bool with_inverse, double other_bytes) const override {
    const Index size = std::min(rows, std::max(neighbours_, prediction_neighbours_)) + 1;
    const double working =
        product_of(threads(), size, size * lane_count() * (std::min<Index>(features, 64) + 3) + 4 * features, 4);
    check_memory((with_inverse ? 2 : 1) * bytes(rows, features) + (with_inverse ? product_of(rows, size, 4) : 0) +
                     working + other_bytes,
                 text("a NeighbourGP on ", rows, " rows"),
                 "use fewer neighbours or rows, or a kernel with fewer parameters");
  }
  double bytes(Index rows, Index features) const override {
    return product_of(rows, 4 * std::min(rows, neighbours_) + 16 * std::min<Index>(features, 64) + 64);
  }

  std::shared_ptr<const Solver> held_at(const AnyKernel& kernel, const Matrix& x, bool sampled) const override {
    return std::make_shared<VecchiaSolver>(setup_, Metric(kernel, x), sampled);
  }
  View<const double> row_weights() const override { return view(graph_->row_weights); }
  bool has_drifted(const AnyKernel& kernel, const Matrix& x) const override {
    return held_ && x.rows() > neighbours_ + 1 && !held_->is_close_to(Metric(kernel, x));
  }

  void take_inputs(const AnyKernel& kernel, const Matrix& x, Workers& workers) override {
    const NeighbourGraph::Plan plan{fingerprint(x), held_ ? *held_ : Metric(kernel, x), sampled_};
    if (!graph_ || graph_->plan != plan) {
      graph_.reset();
      graph_ = setup_->graph_for(x, plan, workers);
      cavity_lists_.reset();
    }
    kernel_ = kernel;
    lane_kernel_ = LaneKernel(kernel, x.cols());
    const Scratch::Frame frame(workers.scratch());
    jitter_.unit =
        jitter_unit<double>(kernel, features_of<double>(kernel, unit_rows(x), workers.scratch()), workers.scratch());
  }

  /// The small factorisations are not kept, so they wait for the residuals.
  void factorise(const AnyKernel&, const Vector& noise, Workers&) override {
    readings_.noise = graph_->by_position(view(noise));
  }
  void expect_gradient(const GradientShape& shape) override { expected_ = shape; }

  double solve_weights(Matrix& residuals, Workers& workers) override {
    readings_.residuals = graph_->by_position(view(residuals));
    Matrix weights;
    jitter_.share = least_jitter<double>(*kernel_, jitter_.unit, 0, [&](double share) {
      sums_ = sum_conditionals(rows_with(readings_.residuals, share), graph_->earlier, expected_, &weights, workers);
      return sums_.has_value();
    });
    graph_->to_rows(weights, view(residuals));
    if (graph_->places && !held_)
      pooled_ =
          graph_->places->pool(*kernel_, readings_, jitter_.share * jitter_.unit, jitter_.unit, workers.scratch());
    return sums().quadratic_form;
  }

  double half_log_determinant() const override { return sums().half_log_determinant; }
  std::unique_ptr<InverseCovariance> inverse() const override { return std::make_unique<Inverse>(*this); }
  Jitter jitter() const override { return jitter_; }
  /// Only the small matrices are ever solved with.
  double condition_number() const override { return static_cast<double>(graph_->earlier.width() + 1) * sums().growth; }

 private:
  /// Left-out rows are predicted as new points are. The sparse inverse would serve too, but where the noise is large
  /// its errors swamp the variance of g.
  class Inverse final : public InverseCovariance {
   public:
    explicit Inverse(const VecchiaSolver& solver) : solver_(solver) {}

    void update(Workers&) override {}
    Marginals left_out(const Matrix& residuals, const Vector&, Workers& workers) override {
      return solver_.given(nearest_rows(solver_.graph_->tree, solver_.prediction_neighbours_, Among::others, workers),
                           residuals, workers);
    }
    /// They are asked for in every round of every evaluation, so they take only `neighbours` rows, and keep the lists.
    Marginals cavities(const Matrix& residuals, const Vector&, Workers& workers) override {
      std::optional<NeighbourLists>& lists = solver_.cavity_lists_;
      if (!lists) lists = nearest_rows(solver_.graph_->tree, solver_.neighbours_, Among::others, workers);
      return solver_.given(*lists, residuals, workers);
    }
    Adjoints pull_back(const AnyKernel& kernel, const Matrix& x, const Matrix&, Matrix&, const GradientShape& shape,
                       Workers& workers) override {
      return solver_.adjoints(kernel, x, shape, workers);
    }

   private:
    const VecchiaSolver& solver_;
  };

  /// The rows over which the jitter's unit is taken.
  static View<const double> unit_rows(const Matrix& x) { return view(x).row_range(0, std::min<Index>(x.rows(), 256)); }
  const VecchiaSums& sums() const { return sums_.value(); }
  RowsByPosition rows_with(const Matrix& residuals, double jitter_share) const {
    return {lane_kernel_, graph_->inputs, readings_.noise, residuals, jitter_share * jitter_.unit};
  }

  Marginals given(const NeighbourLists& lists, const Matrix& residuals, Workers& workers) const {
    const Matrix own = graph_->by_position(view(residuals));
    std::optional<Marginals> found;
    least_jitter<double>(*kernel_, jitter_.unit, 0, [&](double share) {
      found = marginals_given(rows_with(own, share), lists, workers);
      return found.has_value();
    });
    Marginals result{residuals, Matrix(residuals.rows(), 1)};
    graph_->to_rows(found.value().mean, view(result.mean));
    graph_->to_rows(found.value().variance, view(result.variance));
    return result;
  }

  InverseCovariance::Adjoints adjoints(const AnyKernel& kernel, const Matrix& x, const GradientShape& shape,
                                       Workers& workers) const {
    InverseCovariance::Adjoints result =
        shape == expected_
            ? sums().adjoints
            : sum_conditionals(rows_with(readings_.residuals, jitter_.share), graph_->earlier, shape, nullptr, workers)
                  .value()
                  .adjoints;
    if (jitter_.share == 0) return result;
    // The jitter is a share of the mean of k(x, x), which therefore has an adjoint too.
    Scratch& scratch = workers.scratch();
    const Scratch::Frame frame(scratch);
    const View<double> f = features_of<double>(kernel, unit_rows(x), scratch);
    const View<double> df = scratch.zeros<double>(f.rows, f.cols);
    const View<double> dk = scratch.matrix<double>(f.rows, 1);
    dk.fill(result.trace * jitter_.share / static_cast<double>(f.rows));
    kernel.diagonal_backward<double>(f, dk, df, {result.gradient.data()}, scratch);
    kernel.features_backward<double>(unit_rows(x), f, df, {}, {result.gradient.data()}, scratch);
    return result;
  }

  std::shared_ptr<const NeighbourSetup> setup_;
  std::optional<Metric> held_;
  bool sampled_;
  std::optional<AnyKernel> kernel_;
  LaneKernel lane_kernel_;
  GradientShape expected_;
  std::optional<VecchiaSums> sums_;
  /// Only `Sites` fills it, while the solver is being set up and has one user.
  mutable std::optional<NeighbourLists> cavity_lists_;
};

template <class>
std::shared_ptr<const Solver> neighbour_solver(const NeighbourOptions& options) {
  return std::make_shared<VecchiaSolver>(std::make_shared<NeighbourSetup>(options));
}

}  // namespace gpstack::detail
