// The importance of inputs, in narrow and in wide tables.
#include <algorithm>
#include <vector>

#include "gpstack/tools.hpp"
#include "support/catch.hpp"
#include "support/importance.hpp"

TEST_CASE("importance is right, and asks for no more rows as columns grow", "[importance]") {
  using gpstack::test::WithinAbs;
  for (const Eigen::Index columns : {3, 100, 2000}) {
    CAPTURE(columns);
    gpstack::tools::Random random(1);
    Eigen::MatrixXd x(512, columns);
    for (double& value : x.reshaped()) value = random.normal();
    x.col(1).setZero();
    x(300, 1) = 1;  // This is a category that one row has.
    std::vector<std::vector<Eigen::Index>> inputs(static_cast<std::size_t>(columns));
    for (Eigen::Index c = 0; auto& input : inputs) input = {c++};
    Eigen::Index rows_asked = 0;
    const auto m = [&](const Eigen::MatrixXd& at) -> Eigen::MatrixXd {
      rows_asked += at.rows();
      return (32 * at.col(1)) + at.col(columns - 1);
    };
    // The effect of a linear term is its variance.
    const std::vector<double> effects = gpstack::examples::total_effects(m, x, inputs);
    CHECK_THAT(effects[1], WithinAbs(2, 1e-9));
    CHECK_THAT(effects.back(), WithinAbs(1, 0.2));
    CHECK(std::ranges::count(effects, 0.0) == columns - 2);
    CHECK(rows_asked <= 50 * 512);
  }
}
