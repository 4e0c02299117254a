// One type for any model.
#include "gpstack/gpstack.hpp"
#include "gpstack/runtime.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::any_model {
using namespace numeric;

TEST_CASE("an AnyModel is an independent copy that does what the typed model does") {
  const Sample s = smooth_sample(30, 2);
  ExactGP typed{Matern52{}, LinearMean{}, Gaussian{}};
  AnyModel any = typed;
  any.fit(rows_from(s.x, 0, 20), rows_from(s.y, 0, 20));
  CHECK_FALSE(typed.is_ready());
  typed.fit(rows_from(s.x, 0, 20), rows_from(s.y, 0, 20));
  const auto update = [&](auto& gp) {
    gp.condition(rows_from(s.x, 0, 25), rows_from(s.y, 0, 25));
    gp.add(rows_from(s.x, 25, 5), rows_from(s.y, 25, 5));
    gp.remove(2);
    return gp.predict(s.x).variance;
  };
  CHECK(gap(update(any), update(typed)) == 0);
  CHECK(any.rows() == 29);
  CHECK(any.likelihood() == "gaussian");
  CHECK(any.log_marginal_likelihood() == typed.log_marginal_likelihood());
  CHECK(gap(any.leave_one_out().variance, typed.leave_one_out().variance) == 0);
  CHECK(printed(any) == printed(typed));
}

TEST_CASE("a latent model from a recipe does what a LatentGP does") {
  Matrix y = smooth_sample(30, 3).x;
  y(4, 1) = std::nan("");
  const LatentOptions options{.latent = 1, .inducing = 6};
  LatentGP typed{RBF{}, ConstantMean{}, Gaussian{}, options};
  AnyModel any = make_model({.model = "latent", .latent = options});
  const auto answers = [&](auto& gp) {
    gp.fit(y, {.steps = 5});
    const Matrix rows = beside(gp.predict(gp.embed(y)).variance, beside(gp.embedding().mean, gp.impute(y).mean));
    return Matrix(gp.relevance()(0) * rows);
  };
  CHECK(gap(answers(any), answers(typed)) == 0);
}

TEST_CASE("a verb that would not compile for the typed model is an error that says why") {
  const Sample s = smooth_sample(20, 2);
  AnyModel deep = DeepGP{RBF{}, ZeroMean{}, Bernoulli{}, {.inducing = 4}};
  AnyModel latent = LatentGP{RBF{}, ZeroMean{}, Gaussian{}};
  deep.fit(s.x, signs_of(s.y), {.steps = 2});
  CHECK_THROWS_WITH(deep.interval(s.x), mentions("bernoulli") && mentions("probabilities"));
  CHECK_THROWS_WITH(deep.fit(s.x, Observed{signs_of(s.y), affine(s.y, 0, 1)}), mentions("known noise"));
  CHECK_THROWS_WITH(deep.condition(s.x, signs_of(s.y)), mentions("condition") && mentions("deep"));
  CHECK_THROWS_WITH(deep.log_marginal_likelihood(), mentions("log_marginal_likelihood") && mentions("deep"));
  CHECK_THROWS_WITH(deep.leave_one_out(), mentions("leave_one_out") && mentions("bernoulli"));
  CHECK_THROWS_WITH(deep.embed(s.y), mentions("embed") && mentions("latent"));
  CHECK_THROWS_WITH(deep.fit(s.y), mentions("fit(Y)") && mentions("latent"));
  CHECK_THROWS_WITH(latent.fit(s.x, s.y), mentions("fit(X, y)") && mentions("latent"));
}

}  // namespace gpstack::test::any_model
