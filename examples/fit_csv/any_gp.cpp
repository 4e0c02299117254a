#include "fit_csv/any_gp.hpp"

#include <sstream>
#include <variant>

#include "gpstack/gpstack.hpp"
#include "gpstack/io.hpp"
#include "gpstack/runtime.hpp"

namespace gpstack::examples {
namespace {

using detail::fail;

/// One type for all three means, so that each model is compiled once and not three times.
class NamedMean {
 public:
  explicit NamedMean(const std::string& name) {
    if (name == "constant") mean_ = ConstantMean{};
    if (name == "linear") mean_ = LinearMean{};
    if (name != describe()) fail("fit_csv has no mean named \"", name, '"');
  }

  void visit(const Visitor& visitor) {
    std::visit([&](auto& mean) { mean.visit(visitor); }, mean_);
  }
  std::string describe() const {
    return std::visit([](const auto& mean) { return mean.describe(); }, mean_);
  }
  void initialize(const MeanStart& start) {
    std::visit([&](auto& mean) { mean.initialize(start); }, mean_);
  }
  void add(View<const double> x, View<double> f, Scratch& scratch) const {
    std::visit([&](const auto& mean) { mean.add(x, f, scratch); }, mean_);
  }
  void add_backward(View<const double> x, View<const double> df, View<double> dx, Gradient gradient,
                    Scratch& scratch) const {
    std::visit([&](const auto& mean) { mean.add_backward(x, df, dx, gradient, scratch); }, mean_);
  }

 private:
  std::variant<ZeroMean, ConstantMean, LinearMean> mean_;
};

std::vector<Score> named(const Scores& scores) {
  return {{"rmse", scores.rmse},
          {"log_likelihood", scores.log_likelihood},
          {"crps", scores.crps},
          {"coverage", scores.coverage},
          {"accuracy", scores.accuracy}};
}

template <IsModel GP>
class Adapter final : public AnyGP {
  static constexpr bool deep = requires(GP gp) { gp.depth(); };
  static constexpr bool has_cdf = detail::traits_of<typename GP::LikelihoodType>.has_cdf;

 public:
  explicit Adapter(const GP& gp) : gp_(gp) {}

  FitReport fit(const Rows& rows, const FitOptions& options) override { return gp_.fit(rows.x, rows.y, options); }
  FitReport condition([[maybe_unused]] const Rows& rows) override {
    if constexpr (!deep) return gp_.condition(rows.x, rows.y);
    fail("a deep GP takes rows only by fitting them");
  }

  Prediction predict(const Matrix& x) const override { return gp_.predict(x); }
  Matrix rough_mean(const Matrix& x) const override {
    GP rough = gp_;
    if constexpr (deep) rough.set_draws(8);
    return rough.predict(x).mean;
  }
  Interval interval([[maybe_unused]] const Matrix& x, [[maybe_unused]] double level) const override {
    if constexpr (has_cdf) return gp_.interval(x, level);
    fail("a classifier has no intervals");
  }
  Matrix cdf([[maybe_unused]] const Rows& rows) const override {
    if constexpr (has_cdf) return gp_.cdf(rows.x, rows.y);
    fail("a classifier has no distribution function");
  }
  Matrix log_density(const Rows& rows) const override { return gp_.log_density(rows.x, rows.y); }
  std::vector<Score> evaluate(const Rows& rows, double level) const override {
    return named(gpstack::evaluate(gp_, rows.x, rows.y, level));
  }

  std::string parameters() const override { return (std::ostringstream() << gp_).str(); }
  std::pair<Index, Index> shape() const override { return {gp_.inputs(), gp_.targets()}; }

  void save(const std::string& path, const Labels& labels) const override { gpstack::save(gp_, path, labels); }
  void load(const std::string& path) override { gpstack::load(gp_, path); }

 private:
  GP gp_;
};

template <Likelihood L>
std::unique_ptr<AnyGP> make_with(const Recipe& recipe, const L& likelihood) {
  const AnyKernel kernel = parse_kernel(recipe.kernel);
  const NamedMean mean(recipe.mean);
  if (recipe.is_deep()) {
    const DeepGP gp{kernel, mean, likelihood, {.depth = recipe.depth.value_or(2), .inducing = recipe.inducing}};
    return std::make_unique<Adapter<DeepGP<AnyKernel, NamedMean, L>>>(gp);
  }
  if constexpr (detail::traits_of<L>.gaussian || detail::traits_of<L>.laplace) {
    return std::make_unique<Adapter<ExactGP<AnyKernel, NamedMean, L>>>(ExactGP{kernel, mean, likelihood});
  }
  fail("an exact GP cannot take the ", recipe.likelihood, " likelihood; give --model deep --depth 1");
}

}  // namespace

std::unique_ptr<AnyGP> make_gp(const Recipe& recipe, Index classes) {
  const std::string& name = recipe.likelihood;
  if (name == "gaussian") return make_with(recipe, Gaussian{});
  if (name == "student_t") return make_with(recipe, StudentT{});
  if (name == "heteroscedastic") return make_with(recipe, Heteroscedastic{});
  if (name == "poisson") return make_with(recipe, Poisson{});
  if (name == "bernoulli") return make_with(recipe, Bernoulli{});
  if (name == "softmax") return make_with(recipe, Softmax{.classes = classes});
  fail("fit_csv has no likelihood named \"", name, '"');
}

SavedModel describe_model_file(const std::string& path) {
  const FileInfo info = describe_file(path);
  Recipe recipe{info.model, info.kernels.front(), info.mean, info.likelihood};
  if (recipe.is_deep()) recipe.depth = info.depth;
  return {recipe, info.metadata};
}

}  // namespace gpstack::examples
