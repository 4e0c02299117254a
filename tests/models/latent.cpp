// The deep GP without inputs: its bound, what it learns, and what it remembers of its rows.
#include <limits>

#include "gpstack/gpstack.hpp"
#include "io/support.hpp"
#include "support/gradient_checks.hpp"
#include "support/latent_tasks.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::latent {
using namespace numeric;
using files::loaded;
using files::saved;

using Plain = LatentGP<RBF, ConstantMean, Gaussian>;
constexpr double missing = std::numeric_limits<double>::quiet_NaN();

Plain blank(const LatentOptions& options = {.latent = 3, .inducing = 6}) { return Plain{{}, {}, {}, options}; }

/// Fitted once, on two_cause_rows(150).
const Plain& fitted() {
  static const Plain model = [] {
    Plain map = blank({.latent = 5, .inducing = 25});
    map.fit(two_cause_rows(150), {.steps = 1500});
    return map;
  }();
  return model;
}

TEST_CASE("the latent gradient holds at each depth, with missing values") {
  Matrix y = with_gaps(two_cause_rows(37).leftCols(3), 0.2);
  y.row(4).setConstant(missing);
  for (const Index depth : {1, 2, 3}) {
    LatentGP map{Matern52{}, LinearMean{}, Gaussian{}, {.latent = 2, .depth = depth, .inducing = 5}};
    map.fit(y, {.steps = 0});
    shake(map);
    const ObjectiveValue at = map.objective(y, {.draws = 2});
    REQUIRE(at.derivatives.contains("latent.mean"));
    REQUIRE(at.derivatives.contains("latent.variance"));
    CAPTURE(depth);
    check_derivatives(map, at, [&](const auto& m) { return m.elbo(y, {.draws = 2}); });
  }
}

TEST_CASE("with the layer at its prior, the latent bound has a closed form") {
  // Then f ~ N(0, k) wherever the row is, so only the observed values and the places' KL remain.
  const Matrix y = with_gaps(two_cause_rows(20).leftCols(1), 0.3);
  LatentGP map{RBF{.variance = 0.7}, ZeroMean{}, Gaussian{0.2}, {.latent = 2, .inducing = 4}};
  map.fit(y, {.steps = 0});
  map.set("latent.mean", Matrix::Constant(20, 2, 0.5));
  map.set("latent.variance", Matrix::Constant(20, 2, 0.3));
  const double kl = (0.5 * 0.5 + 0.3 - std::log(0.3) - 1) / 2;
  double expected = -40 * kl;
  for (Index i = 0; i < y.size(); ++i) {
    if (!std::isnan(y(i))) expected -= (std::log(2 * std::numbers::pi * 0.2) + (y(i) * y(i) + 0.7) / 0.2) / 2;
  }
  CHECK_THAT(map.elbo(y), WithinRel(expected, 1e-10));
  CHECK(gap(map.relevance(), column({kl, kl})) < 1e-12);
}

TEST_CASE("two causes keep two dimensions, and the others return to the prior") {
  const Vector relevance = fitted().relevance();
  const Matrix lengthscale = fitted().get("layers.0.kernel.lengthscale");
  CHECK(dimensions_in_use(relevance) == 2);
  for (Index d = 0; d < relevance.size(); ++d) {
    CAPTURE(d, relevance(d), lengthscale(d));
    CHECK((relevance(d) > 0.1) == (lengthscale(d) < 10 * lengthscale.minCoeff()));
  }
  CHECK_THAT(std::sqrt(fitted().get("likelihood.variance").mean()), WithinRel(0.05, 0.3));
}

TEST_CASE("missing values are filled in far better than by column means") {
  const Matrix truth = two_cause_rows(150);
  const Matrix y = with_gaps(truth, 0.2);
  FloatLatentGP map{{}, {}, {}, {.latent = 4, .inducing = 25}};
  map.fit(y, {.steps = 1000});
  const Prediction filled = map.impute(y);
  const FillScores scores = FillScores::of(filled, y, truth);
  CHECK(scores.rmse < scores.rmse_of_column_means / 3);
  CHECK_THAT(scores.coverage, WithinAbs(0.95, 0.06));
  CHECK(gap(y.array().isNaN().select(filled.mean, y), filled.mean) == 0);
  CHECK(((filled.variance.array() > 0) == y.array().isNaN()).all());
}

TEST_CASE("new rows are placed each on its own, and decode to themselves") {
  const Matrix y = two_cause_rows(30, 1);
  const Marginals places = fitted().embed(y);
  CHECK(rms_gap(fitted().predict(places).mean, y) < 2 * 0.05);
  CHECK(gap(fitted().embed(rows_from(y, 7, 1)).mean, rows_from(places.mean, 7, 1)) == 0);

  const Prediction at_points = fitted().predict(places.mean);
  CHECK(fitted().predict(places).epistemic.sum() > at_points.epistemic.sum());
  CHECK(relative_gap(fitted().predict({places.mean, affine(places.variance, 0)}).variance, at_points.variance) < 1e-9);
  Prediction one;
  Predictor(fitted()).predict(places.mean.row(3), one);
  CHECK(relative_gap(one.mean, rows_from(at_points.mean, 3, 1)) < 1e-9);
  CHECK(relative_gap(one.variance, rows_from(at_points.variance, 3, 1)) < 1e-9);
}

TEST_CASE("a row with nothing observed has the prior") {
  const Matrix nothing = Matrix::Constant(1, 10, missing);
  CHECK(gap(fitted().embed(nothing).mean, Matrix::Zero(1, 5)) == 0);
  CHECK(gap(fitted().embed(nothing).variance, Matrix::Ones(1, 5)) == 0);
  // Decoded, that is about the spread of the data.
  const Vector spread = Scales::of(two_cause_rows(150)).spread;
  CHECK(relative_gap(transposed(fitted().impute(nothing).variance.cwiseSqrt()), spread) < 0.25);

  Matrix y = two_cause_rows(30);
  y.row(2) = nothing;
  Plain map = blank();
  map.fit(y, {.steps = 400});
  CHECK(gap(rows_from(map.embedding().mean, 2, 1), Matrix::Zero(1, 3)) < 0.01);
  CHECK(gap(rows_from(map.embedding().variance, 2, 1), Matrix::Ones(1, 3)) < 0.01);
}

TEST_CASE("a loaded latent model knows its training rows") {
  const Matrix y = with_gaps(two_cause_rows(30), 0.1);
  Plain map = blank();
  map.fit(y, {.steps = 30});
  Plain other = blank();
  other.fit(two_cause_rows(30, 1), {.steps = 2});
  for (Plain copy : {loaded(Plain{}, saved(map)), loaded(other, saved(map))}) {
    CHECK(copy.elbo(y, {.draws = 2}) == map.elbo(y, {.draws = 2}));
    CHECK(gap(copy.objective(y, {.draws = 2}).gradient, map.objective(y, {.draws = 2}).gradient) == 0);
    CHECK_THAT(message_of([&] { copy.objective(two_cause_rows(30, 1)); }), mentions("not the rows"));
    Plain original = map;
    original.fit(y, {.steps = 5});
    copy.fit(y, {.steps = 5});
    CHECK(gap(copy.coordinates(), original.coordinates()) == 0);
  }
}

TEST_CASE("a stopped latent fit resumes from a file to the same bits") {
  const Matrix y = with_gaps(two_cause_rows(30), 0.1);
  const Plain start = blank({.latent = 3, .depth = 2, .inducing = 6, .common_unit = true});
  for (const int restarts : {0, 1}) {
    CAPTURE(restarts);
    const FitOptions options{.steps = 20, .batch = 10, .restarts = restarts};
    Plain whole = start;
    whole.fit(y, options);
    FitOptions stopping = options;
    stopping.progress = [](const Progress& now) { return now.step < 14; };
    Plain stopped = start;
    REQUIRE(stopped.fit(y, stopping).stop == Stop::callback);
    Plain resumed = loaded(start, saved(stopped));
    resumed.fit(y, options);
    CHECK(gap(resumed.coordinates(), whole.coordinates()) == 0);
  }
}

TEST_CASE("a fit on other rows keeps the layers, and starts each row where they would put it") {
  const Matrix y = two_cause_rows(60, 2);
  Plain map = fitted();
  map.fit(y, {.steps = 0});
  CHECK(gap(map.get("layers.0.q_mean"), fitted().get("layers.0.q_mean")) == 0);
  CHECK(rms_gap(map.predict(map.embedding().mean).mean, y) < Scales::of(y).spread.mean() / 3);
  CHECK(map.objective(y, {.draws = 1}).value == map.elbo(y, {.draws = 1}));
  CHECK_THAT(message_of([&] { map.objective(two_cause_rows(150)); }), mentions("not the rows"));
}

TEST_CASE("places do not depend on the units of Y") {
  const Matrix y = with_gaps(two_cause_rows(30), 0.1);
  for (const bool common_unit : {false, true}) {
    CAPTURE(common_unit);
    Matrix scaled = affine(y, 1e3, 50);
    if (!common_unit) scaled.col(1) *= 1e-6;
    Plain map = blank({.latent = 3, .inducing = 6, .common_unit = common_unit});
    Plain twin = map;
    map.fit(y, {.steps = 10});
    twin.fit(scaled, {.steps = 10});
    CHECK(gap(twin.embedding().mean, map.embedding().mean) < 1e-4);
    CHECK(map.get("likelihood.variance").size() == (common_unit ? 1 : 10));
  }
}

TEST_CASE("places start at unit variance, and at zero beyond the rank of Y") {
  const Matrix two = two_cause_rows(30).leftCols(2);
  Plain map = blank({.latent = 4, .inducing = 6});
  map.fit(beside(two, column_of(two, 0)), {.steps = 0});
  const Matrix places = map.embedding().mean;
  CHECK(gap(product(transposed(places), places) / 30, Matrix(column({1, 1, 0, 0}).asDiagonal())) < 1e-6);
}

TEST_CASE("a latent model refuses what is impossible, and stays as it was") {
  CHECK_THAT(message_of([] { blank({.latent = 0}); }), mentions("latent is 0"));
  CHECK_THAT(message_of([] { blank({.depth = 0}); }), mentions("depth is 0"));
  CHECK_THAT(message_of([] { blank({.depth = 2, .width = -1}); }), mentions("width is -1"));
  CHECK_THAT(message_of([] { blank({.inducing = 0}); }), mentions("inducing is 0"));
  CHECK_THAT(message_of([] { blank().embedding(); }), mentions("call fit"));

  Plain map = fitted();
  Matrix y = two_cause_rows(20);
  CHECK_THAT(message_of([&] { map.fit(Matrix(0, 10)); }), mentions("no rows"));
  CHECK_THAT(message_of([&] { map.fit(y, {.validation = Validation(y, y)}); }), mentions("no inputs to validate"));
  CHECK_THROWS_AS(map.embed(y.leftCols(9)), InputError);
  CHECK_THAT(message_of([&] { map.predict({Matrix::Zero(1, 5), -Matrix::Ones(1, 5)}); }), mentions("zero or more"));
  y.col(3).setConstant(missing);
  CHECK_THAT(message_of([&] { map.fit(y); }), mentions("column 3 of Y has no observed value"));
  y(5, 3) = std::numeric_limits<double>::infinity();
  CHECK_THAT(message_of([&] { map.fit(y); }), mentions("row 5, column 3"));
  CHECK_THAT(message_of([&] { map.embed(y); }), mentions("row 5, column 3"));
  CHECK(gap(map.coordinates(), fitted().coordinates()) == 0);
}

TEST_CASE("a hidden layer starts with its small variance under a sum too") {
  const Matrix y = numeric::normals(20, 3, 1);
  LatentGP single{RBF{}, ZeroMean{}, Gaussian{}, {.depth = 2, .inducing = 5}};
  LatentGP sum{RBF{} + Matern32{}, ZeroMean{}, Gaussian{}, {.depth = 2, .inducing = 5}};
  single.fit(y, {.steps = 0});
  sum.fit(y, {.steps = 0});
  CHECK_THAT(single.get("layers.0.kernel.variance")(0), WithinRel(0.01, 1e-12));
  CHECK_THAT(sum.get("layers.0.kernel.0.variance")(0) + sum.get("layers.0.kernel.1.variance")(0),
             WithinRel(0.01, 1e-12));
}

TEST_CASE("noise with no finite variance does not stop decoding") {
  const Matrix y = numeric::normals(12, 3, 1);
  LatentGP gp{RBF{}, ZeroMean{}, StudentT{.degrees = fixed(2.0)}, {.inducing = 5}};
  gp.fit(y, {.steps = 2});
  const Prediction decoded = gp.predict(gp.embedding());
  CHECK(decoded.epistemic.allFinite());
  CHECK(std::isinf(decoded.aleatoric(0)));
}

}  // namespace gpstack::test::latent
