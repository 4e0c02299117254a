// A period starts from the spectrum of real data.
#include "gpstack/kernels/periodic.hpp"
#include "support/catch.hpp"
#include "support/shared_data.hpp"

namespace gpstack::test {

TEST_CASE("a period starts at one year on the CO2 record before 2010") {
  const auto [X, y] = shared_data("co2");
  const Index rows = (X.array() < 2010).count();
  Periodic kernel;
  kernel.initialize({.inputs = X.topRows(rows), .targets = y.head(rows), .scales = Scales::of(X.topRows(rows))});
  // Over 52 years, that is a twentieth of a cycle.
  CHECK_THAT(kernel.period(), WithinAbs(1.0, 1e-3));
}

}  // namespace gpstack::test
