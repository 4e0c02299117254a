// Default fits of real regression data reach the figures of other libraries and of the literature.
#include "gpstack/gpstack.hpp"
#include "support/catch.hpp"
#include "support/shared_data.hpp"

namespace gpstack::test {

TEST_CASE("default exact fits reach scikit-learn's evidence") {
  for (const auto& [name, evidence] : {std::pair{"boston", -1135.3}, {"concrete", -2895.0}, {"energy", -598.2}}) {
    CAPTURE(name);
    const SharedSplit data = shared_split(name);
    ExactGP gp{Matern52{}, ConstantMean{}, Gaussian{}};
    const FitReport report = gp.fit(data.X_train, data.y_train);
    CAPTURE(report.evaluations);
    CHECK(report.converged);
    CHECK(report.objective > evidence - 0.5);
  }
}

TEST_CASE("a default fit of kin8nm at depth 2 reaches a test log likelihood of 1.30") {
  const SharedSplit data = shared_split("kin8nm");
  DeepGP gp{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 2}};
  gp.fit(data.X_train, data.y_train);
  CHECK(evaluate(gp, data.X_test, data.y_test).log_likelihood >= 1.30);
}

}  // namespace gpstack::test
