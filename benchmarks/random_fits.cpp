// Default fits of random, awkward data sets, by every model. It counts the errors and the results that are not
// finite.
//
//   random_fits [COUNT [FIRST_SEED]]
#include <array>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include "gpstack/automatic.hpp"
#include "gpstack/gpstack.hpp"
#include "gpstack/runtime.hpp"

using namespace gpstack;

namespace {

struct Problem {
  Matrix x;
  Vector y;
  /// Of the targets, before their scale and shift.
  Vector signal;
};

/// Columns are smooth, discrete, constant or copies, at scales from 1e-9 to 1e9 and far from zero. Rows may repeat.
Problem random_problem(detail::Random& random, Index most_rows) {
  const auto magnitude = [&] { return std::pow(10.0, 18 * random.uniform() - 9); };
  const auto offset = [&] { return random.below(3) == 0 ? std::pow(10.0, 6 * random.uniform()) : 0.0; };
  const Index rows = 1 + random.below(most_rows);
  Problem problem{Matrix(rows, 1 + random.below(4)), Vector(rows), Vector::Zero(rows)};
  const Index distinct = random.below(4) == 0 ? 1 + random.below(rows) : rows;
  for (Index d = 0; d < problem.x.cols(); ++d) {
    const Index kind = random.below(8);
    const double unit = magnitude();
    const double shift = offset();
    for (Index i = 0; i < rows; ++i) {
      const double smooth = random.normal();
      const double value = kind == 0 ? 1 : (kind == 1 ? std::round(smooth) : smooth);
      problem.x(i, d) = i >= distinct ? problem.x(i % distinct, d) : unit * (value + shift);
      problem.signal(i) += std::sin(2 * (problem.x(i, d) / unit - shift));
    }
    if (kind == 2) problem.x.col(d) = problem.x.col(0);
  }
  const Index kind = random.below(8);
  const double unit = magnitude();
  const double shift = offset();
  const double noise = kind == 0 ? 0 : std::pow(10.0, -3 * random.uniform());
  for (Index i = 0; i < rows; ++i) {
    const double outlier = kind == 1 && random.below(10) == 0 ? 1e3 : 1;
    problem.y(i) = unit * ((kind == 2 ? 1 : problem.signal(i) + outlier * noise * random.normal()) + shift);
  }
  return problem;
}

template <class Item, std::size_t Count>
Item one_of(detail::Random& random, const std::array<Item, Count>& items) {
  return items[detail::to_size(random.below(Count))];
}

/// Of every twenty fits. The last three kinds take far longer, so they are fewer, and get fewer rows.
std::string kind_of(Index seed) {
  const Index place = seed % 20;
  if (place < 16) return place < 6 ? "exact" : (place < 11 ? "series" : "neighbours");
  return place < 18 ? "deep" : (place == 18 ? "latent" : "automatic");
}

/// Any parts that a model of this kind takes.
ModelRecipe random_recipe(detail::Random& random, const std::string& kind) {
  ModelRecipe recipe{.model = kind};
  recipe.kernel =
      kind == "series"
          ? one_of(random, std::array{"matern12", "matern32", "matern52", "matern72 + matern12", "oscillator",
                                      "matern32 + linear", "matern52 + white", "periodic * matern32"})
          : one_of(random, std::array{"rbf", "matern12", "matern32", "matern52", "rbf + matern32", "rational_quadratic",
                                      "rbf + linear", "rbf + white", "periodic * matern52", "sheared(matern32)"});
  recipe.mean = one_of(random, std::array{"constant", "constant", "zero", "linear"});
  if (kind != "latent" && random.below(2) == 0) {
    recipe.likelihood = one_of(random, std::array{"bernoulli", "poisson", "student_t", "warped_gaussian"});
    if (kind == "deep" && random.below(3) == 0)
      recipe.likelihood = one_of(random, std::array{"softmax", "heteroscedastic"});
  }
  recipe.exact.approximation = one_of(random, std::array{Approximation::laplace, Approximation::ep});
  recipe.layers.depth = 1 + random.below(3);
  return recipe;
}

bool is_sound(const Prediction& p) {
  return p.mean.allFinite() && p.variance.allFinite() && p.epistemic.minCoeff() >= 0 && p.aleatoric.minCoeff() >= 0;
}

/// `name` says what was fitted, also if the fit throws.
bool fit_one(Index seed, std::string& name) {
  detail::Random random(static_cast<std::uint64_t>(seed));
  const std::string kind = kind_of(seed);
  auto [x, y, signal] = random_problem(random, seed % 20 < 16 ? 120 : 24);
  ModelRecipe recipe = random_recipe(random, kind);
  if (x.cols() == 1 && recipe.kernel.starts_with("sheared")) recipe.kernel = "matern32";
  const bool classifies = recipe.likelihood == "bernoulli" || recipe.likelihood == "softmax";
  if (classifies) y = (signal.array() > 0).cast<double>();
  if (recipe.likelihood == "poisson") y = signal.array().exp().round();
  if (kind == "series") x = x.col(0).eval();
  name = detail::text(kind, ", ", recipe.kernel, ", ", recipe.mean, ", ", recipe.likelihood, ", ", x.rows(), " rows");

  AnyModel model = AutoGP{{.task = classifies ? Task::classification : Task::regression}};
  if (kind != "automatic") model = random.below(8) == 0 ? make_model<float>(recipe) : make_model(recipe);
  // The first row stays whole, so that no column is empty.
  if ((kind == "automatic" || kind == "latent") && x.rows() > 1) x(1 + random.below(x.rows() - 1), 0) = NAN;
  if (kind == "latent") return std::isfinite(model.fit(x).objective) && is_sound(model.impute(x));
  return std::isfinite(model.fit(x, y).objective) && is_sound(model.predict(detail::stacked(x, 1.5 * x))) &&
         model.log_density(x, y).allFinite();
}

}  // namespace

int main(int argc, char** argv) {
  const Index count = argc > 1 ? std::stol(argv[1]) : 2000;
  const Index first = argc > 2 ? std::stol(argv[2]) : 0;
  int errors = 0;
  int unsound = 0;
  for (Index seed = first; seed < first + count; ++seed) {
    std::string name;
    try {
      if (fit_one(seed, name)) continue;
      std::printf("seed %td (%s): a result is not finite\n", seed, name.c_str());
      ++unsound;
    } catch (const NumericalError& error) {
      std::printf("seed %td (%s): %s\n", seed, name.c_str(), error.what());
      ++errors;
    }
    std::fflush(stdout);
  }
  std::printf("%td fits: %d refused with a NumericalError, %d with results that are not finite\n", count, errors,
              unsound);
  return unsound == 0 ? 0 : 1;
}
