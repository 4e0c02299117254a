// `thin` against its definition: drop the row whose removal leaves least doubt about it, again and again.
#include <numeric>

#include "control/support.hpp"

namespace gpstack::test::control {

/// The row with the least variance given the others, by removing each in turn.
Index best_explained(const AnyModel& gp, const Matrix& x) {
  Matrix variances(x.rows(), 1);
  for (Index i = 0; i < x.rows(); ++i) {
    AnyModel others = gp;
    others.remove(i);
    variances(i) = others.predict_f(x.row(i)).variance(0);
  }
  return std::min_element(variances.data(), variances.data() + x.rows()) - variances.data();
}

TEST_CASE("thinning many rows at once drops the best explained, one after another") {
  const Sample s = smooth_sample(24, 2);
  ExactGP gp{Matern52{1.0, 1.0}, ConstantMean{0.0}, Gaussian{0.01}};
  gp.condition(s.x, s.y);
  auto slow = gp;
  while (slow.rows() > 9) slow.remove(best_explained(slow, slow.training_inputs()));
  CHECK(gp.thin(30).empty());
  const std::vector<Index> dropped = gp.thin(9);
  CHECK(gap(gp.training_inputs(), slow.training_inputs()) == 0);
  CHECK(gap(gp.predict(s.x).mean, slow.predict(s.x).mean) < 1e-10);
  std::vector<Index> kept(24);
  std::iota(kept.begin(), kept.end(), 0);
  std::erase_if(kept, [&](Index row) { return std::ranges::binary_search(dropped, row); });
  CHECK(gap(detail::rows_of(s.x, kept), gp.training_inputs()) == 0);
  CHECK_THAT(message_of([&] { gp.thin(-1); }), mentions("the budget is -1"));
  CHECK(gp.thin(0).size() == 9);
}

TEST_CASE("a stream that is thinned row by row follows the leave-one-out variances") {
  const Sample s = smooth_sample(260, 2);
  ExactGP gp{RBF{0.7, 1.0}, ConstantMean{0.0}, Gaussian{1e-4}};
  gp.condition(s.x.topRows(60), s.y.topRows(60));
  for (Index i = 60; i < s.x.rows(); ++i) {
    gp.add(s.x.row(i), s.y.row(i));
    Index expected = 0;
    gp.leave_one_out().epistemic.col(0).minCoeff(&expected);
    REQUIRE(gp.thin(60) == std::vector{expected});
  }
}

TEST_CASE("a noisy row goes before an exact one, and an old copy before a new one") {
  ExactGP gp{RBF{1.0, 1.0}, ZeroMean{}, Gaussian{1e-4}};
  gp.condition(column({0, 3, 3, 6}), Observed{column({1, 2, 2, 3}), column({0, 0, 0, 50})});
  CHECK(gp.thin(3) == std::vector<Index>{3});
  CHECK(gp.thin(2) == std::vector<Index>{1});
}

TEST_CASE("a white term counts as noise") {
  ExactGP gp{RBF{1.0, 1.0} + White{0.5}, ZeroMean{}, Gaussian{1e-6}};
  gp.condition(column({0, 10, 20, 20}), Observed{column({1, 2, 3, 3}), column({0.01, 0, 0, 0})});
  CHECK(gp.thin(3) == std::vector<Index>{2});
}

TEST_CASE("every kind of exact model drops a copy first") {
  Sample s = smooth_sample(10, 2);
  s.x = grid(10, 0, 9).replicate(1, 2);
  s.x.row(7) = s.x.row(2);
  const auto check = [&](AnyModel gp, const auto& y, Index samples = 0) {
    gp.fit(s.x, y, {.steps = 0, .samples = samples});
    const std::vector<Index> dropped = gp.thin(9);
    REQUIRE(dropped.size() == 1);
    CHECK((dropped[0] == 2 || dropped[0] == 7));
  };
  const RBF rbf{fixed(0.7)};
  for (const Outputs outputs : {Outputs::shared, Outputs::separate, Outputs::correlated})
    check(ExactGP{rbf, ConstantMean{}, Gaussian{}, {.outputs = outputs}}, beside(s.y, s.f));
  check(ExactGP{rbf, ConstantMean{}, Gaussian{}}, s.y, 2);
  check(ExactGP{rbf, ConstantMean{}, Gaussian{}}, WithGradients{s.y, s.x});
  check(ExactGP{rbf, ConstantMean{}, Poisson{}}, affine(s.y, 0, 5));
  AnyModel series = SeriesGP{Matern32{}, ZeroMean{}, Gaussian{}};
  series.condition(s.x, s.y);
  CHECK_THAT(message_of([&] { series.thin(3); }), mentions("needs one that is exact"));
}

}  // namespace gpstack::test::control
