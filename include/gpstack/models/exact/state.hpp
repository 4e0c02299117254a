// The state of an exact GP: its parts, its data and their posterior.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/core/limits.hpp"
#include "gpstack/core/strays.hpp"
#include "gpstack/models/draws.hpp"
#include "gpstack/models/exact/solution.hpp"
#include "gpstack/models/state.hpp"

namespace gpstack::detail {

template <Precision T>
struct ExactSearch;

template <Precision T>
class ExactState final : public ModelState {
 public:
  ExactState(AnyKernel from, Head parts) : ModelState(std::move(parts)), kernel(std::move(from)) {}

  std::unique_ptr<ModelState> clone() const override;
  void visit(const Visitor& visitor) override;
  std::vector<std::pair<std::string, std::string>> structure() const override;
  void refresh() override;
  Index hidden_width() const override { return 0; }
  Index block_rows(const Query&) const override { return tile_size<T>; }
  double operations_per_row(const Query&) const override;
  Matrix typical_input() const override;
  void believe(View<const double> x, const Query& query, Beliefs out, Scratch& scratch) const override;
  void differentiate(View<const double> x, const Query& query, Scratch& scratch,
                     FunctionRef<void(Beliefs, Pullback)> use) const override;
  std::vector<std::vector<Matrix>> sample(const Matrix& x, const SampleOptions& options) const override;

  /// Takes data, and starts what is unset from it. With `afresh`, what was learned is forgotten first.
  void take(std::shared_ptr<const Data> rows, bool afresh);
  /// Checks the parts against the data and the kept scales, and gives them their units.
  void initialize();
  /// Of one latent function, between all rows of x.
  Matrix covariance(const Matrix& x, Index latent) const;

  AnyKernel kernel;
  std::shared_ptr<const Data> data;
  std::shared_ptr<const Solution<T>> solution;
  /// Of the data that the parameters were last learned on.
  std::uint64_t learned_on{};
  /// A fit that was stopped.
  std::shared_ptr<const ExactSearch<T>> stopped;

 private:
  /// The features of x, and k(x, X) L⁻ᵀ.
  std::pair<Buffer<T>, Buffer<T>> whiten(const Matrix& x, Workers& workers) const;
};

template <Precision T>
void check_exact_memory(Index rows, int triangles) {
  check_memory(triangles * Factor<T>::bytes(rows), text("an exact GP on ", rows, " rows"),
               "use DeepGP, which at depth 1 is a sparse GP");
}

template <Precision T>
std::unique_ptr<ModelState> ExactState<T>::clone() const {
  return std::make_unique<ExactState>(*this);
}

template <Precision T>
void ExactState<T>::visit(const Visitor& visitor) {
  kernel.visit(visitor.enter("kernel"));
  head.visit(visitor);
}

template <Precision T>
std::vector<std::pair<std::string, std::string>> ExactState<T>::structure() const {
  return {{"model", "exact"},
          {"kernel", kernel.describe()},
          {"mean", head.mean->describe()},
          {"likelihood", head.likelihood->describe()}};
}

template <Precision T>
void ExactState<T>::take(std::shared_ptr<const Data> rows, bool afresh) {
  if (rows->y.cols() > 1 && (!head.likelihood->traits().gaussian || rows->known_noise.size() > 0)) {
    fail("y has ", rows->y.cols(), " columns, but an ExactGP's targets share one factorisation, which needs a Gaussian",
         " likelihood and no known noise; fit one model for each column, or use DeepGP with depth 1");
  }
  if (afresh || rows->x.cols() != head.inputs() || rows->y.cols() != head.targets()) ParameterList(*this).restart();
  head.likelihood->check(view(rows->y), 0);
  data = std::move(rows);
  solution.reset();
  stopped.reset();
  head.input_scales.keep(without_strays(Scales::of(data->x), data->x));
  head.target_scales.keep(Scales::of(data->y));
  initialize();
  ready = true;
}

template <Precision T>
void ExactState<T>::initialize() {
  ParameterList(*this).check();
  head.initialize({.targets = data->y, .shared_noise = true});
  KernelStart start = head.kernel_start(data->x);
  start.inputs = data->x;
  start.targets = data->y.col(0);
  start.scales = head.input_scales.get();
  // Distances grow with the root of the number of columns.
  start.lengthscale = std::sqrt(static_cast<double>(start.columns()));
  kernel.initialize(start);
  lay_out();
}

template <Precision T>
void ExactState<T>::refresh() {
  stopped.reset();
  initialize();
  check_exact_memory<T>(data->rows(), 1);
  auto next = std::make_shared<Solution<T>>();
  Workers workers;
  Solver<T>(kernel, head, *data, *next, workers).solve();
  solution = std::move(next);
}

template <Precision T>
double ExactState<T>::operations_per_row(const Query&) const {
  return product_of(data->rows(), static_cast<double>(data->rows()) + entry_operations(kernel)) + 1000;
}

template <Precision T>
Matrix ExactState<T>::typical_input() const {
  return data->rows() > 0 ? copy_of(view(data->x).row_range(0, 1)) : Matrix::Zero(1, head.inputs());
}

template <Precision T>
void ExactState<T>::believe(View<const double> x, const Query& query, Beliefs out, Scratch& scratch) const {
  const Scratch::Frame frame(scratch);
  const Term term = Term::of(kernel, query.term);
  const View<const T> known = solution->features.view().col_range(term.features.first, term.features.count);
  const View<const T> weights = solution->weights.view();
  const View<T> f = features_of<T>(*term.kernel, x, scratch);
  const View<T> k = scratch.matrix<T>(x.rows, known.rows);
  const View<T> mean = scratch.zeros<T>(x.rows, weights.cols);
  const View<T> column{k.data, known.rows, 1, known.rows};
  if (x.rows == 1) {  // a lone row is a column too, and vectorises that way
    fill_cross<T>(*term.kernel, known, f, column, scratch);
    add_transposed_product<T>(mean.data, weights, k.data, 1);
  } else {
    fill_cross<T>(*term.kernel, f, known, k, scratch);
    multiply<T>(mean, k, weights);
  }
  out.mean.assign(mean);
  if (!out.variance) return;

  const View<T> variance = diagonal_of<T>(*term.kernel, f, scratch);
  solution->factor.solve_rows(k);
  if (x.rows == 1) {
    add_transposed_product<T>(variance.data, column, k.data, -1);
  } else {
    add_row_dots<T>(variance.data, k, k, -1);
  }
  for (Index l = 0; l < out.variance.cols; ++l) {
    for (Index i = 0; i < x.rows; ++i) out.variance(i, l) = std::max(double{variance(i, 0)}, 0.0);
  }
}

// mean = kᵀ α and variance = k(x, x) − kᵀ R k, so k's adjoint is α dmean − 2 R k dvariance.
template <Precision T>
void ExactState<T>::differentiate(View<const double> x, const Query&, Scratch& scratch,
                                  FunctionRef<void(Beliefs, Pullback)> use) const {
  const Scratch::Frame frame(scratch);
  const View<const T> known = solution->features.view();
  const View<const T> weights = solution->weights.view();
  const View<T> f = features_of<T>(kernel, x, scratch);
  const View<T> k = scratch.matrix<T>(known.rows, 1);
  const View<T> mean = scratch.zeros<T>(1, weights.cols);
  const View<T> variance = diagonal_of<T>(kernel, f, scratch);
  fill_cross<T>(kernel, known, f, k, scratch);
  add_transposed_product<T>(mean.data, weights, k.data, 1);
  solution->factor.solve(k.data);
  add_transposed_product<T>(variance.data, k, k.data, -1);
  solution->factor.solve_transposed(k.data);

  const Beliefs beliefs = Beliefs::zeros(1, weights.cols, scratch);
  beliefs.mean.assign(mean);
  beliefs.variance.fill(std::max(double{variance(0, 0)}, 0.0));
  use(beliefs, [&](Beliefs adjoint, View<double> dx) {
    const Scratch::Frame inner(scratch);
    const Gradient unused{scratch.array<double>(gradient_size).data()};
    const View<T> dk = scratch.zeros<T>(known.rows, 1);
    const View<T> dvariance = scratch.zeros<T>(1, 1);
    for (Index l = 0; l < weights.cols; ++l) {
      add_scaled<T>(dk, weights.col_range(l, 1), static_cast<T>(adjoint.mean(0, l)));
      dvariance(0, 0) += static_cast<T>(adjoint.variance(0, l));
    }
    add_scaled<T>(dk, k, -2 * dvariance(0, 0));
    const View<T> df = scratch.zeros<T>(1, f.cols);
    const View<T> dknown = scratch.zeros<T>(tile_size<T>, f.cols);
    for (Index p = 0; p < solution->factor.count(); ++p) {
      const auto [first, count] = solution->factor.rows(p);
      kernel.tile_backward<T>({known.row_range(first, count), f}, dk.row_range(first, count),
                              {dknown.row_range(0, count), df}, unused, scratch);
    }
    kernel.diagonal_backward<T>(f, dvariance, df, unused, scratch);
    kernel.features_backward<T>(x, f, df, dx, unused, scratch);
  });
}

template <Precision T>
std::pair<Buffer<T>, Buffer<T>> ExactState<T>::whiten(const Matrix& x, Workers& workers) const {
  check_memory(product_of(x.rows(), 2 * x.rows() + data->rows(), 8), text("a joint result at ", x.rows(), " points"),
               "use fewer points; predict gives each point's own variance in bounded memory");
  Buffer<T> features(x.rows(), kernel.feature_count());
  Buffer<T> whitened(x.rows(), data->rows());
  const double operations = product_of(x.rows(), operations_per_row({}));
  workers.run(divide_up(x.rows(), tile_size<T>), operations, [&](Index block, Scratch& scratch) {
    const auto [first, count] = Range::piece(block, tile_size<T>, x.rows());
    const View<T> f = features.view().row_range(first, count);
    const View<T> k = scratch.matrix<T>(count, data->rows());
    kernel.features(view(x).row_range(first, count), f, scratch);
    fill_cross<T>(kernel, f, solution->features.view(), k, scratch);
    solution->factor.solve_rows(k);
    whitened.view().row_range(first, count).assign(k);
  });
  return {std::move(features), std::move(whitened)};
}

template <Precision T>
Matrix ExactState<T>::covariance(const Matrix& x, Index latent) const {
  check_inputs(view(x), head.inputs());
  if (latent < 0 || latent >= head.latents()) {
    fail("covariance_f: output ", latent, " does not exist; the outputs are 0 to ", head.latents() - 1);
  }
  Workers workers;
  const auto [features, whitened] = whiten(x, workers);
  Factor<T> lower(x.rows());
  fill_panels<T>(kernel, features.view(), whitened.view(), lower, workers);
  Matrix result(x.rows(), x.rows());
  for (Index p = 0; p < lower.count(); ++p) {
    view(result).block(lower.rows(p).first, 0, lower.rows(p).count, lower.rows(p).end()).assign(lower.panel(p));
  }
  mirror_lower(view(result));
  for (Index i = 0; i < x.rows(); ++i) result(i, i) = std::max(result(i, i), 0.0);
  result *= std::pow(head.output_scale(latent), 2);
  return result;
}

template <Precision T>
std::vector<std::vector<Matrix>> ExactState<T>::sample(const Matrix& x, const SampleOptions& options) const {
  Workers workers;
  const auto [features, whitened] = whiten(x, workers);
  Matrix mean = Matrix::Zero(x.rows(), head.latents());
  for (Index first = 0; first < x.rows() && !options.prior; first += tile_size<T>) {
    const Index count = std::min(tile_size<T>, x.rows() - first);
    believe(view(x).row_range(first, count), {}, {view(mean).row_range(first, count)}, workers.scratch());
  }
  const Matrix residuals = draw_residuals<T>(kernel, features.view(), options.prior ? View<const T>{} : whitened.view(),
                                             options.count * mean.cols(), options.seed, workers);
  std::vector<std::vector<Matrix>> result(unsign(options.count));
  for (Index s = 0; s < options.count; ++s) {
    view(result[unsign(s)].emplace_back(mean)).add(view(residuals).col_range(s * mean.cols(), mean.cols()));
  }
  return result;
}

}  // namespace gpstack::detail
