// A GP on a network's features tells unseen digits from those that it was trained on.
#include "support/catch.hpp"
#include "support/shared_data.hpp"
#include "support/unseen_digits.hpp"

namespace gpstack::test::networks {

TEST_CASE("AUROC is the share of pairs in the right order") {
  CHECK(auroc({1, 2}, {3, 4}) == 1);
  CHECK(auroc({1, 3}, {2, 3}) == 2.5 / 4);
}

TEST_CASE("a GP on frozen features classifies 0 to 6 and doubts 7 to 9") {
  const DigitScores scores = UnseenDigits(read_numeric_csv(shared_file("data/digits.csv"))).frozen_regression(0);
  CHECK(scores.accuracy >= 0.975);
  CHECK(scores.auroc_by_epistemic >= 0.97);
  CHECK(scores.calibration_error < 0.05);
}

TEST_CASE("a jointly trained network classifies 0 to 6 and doubts 7 to 9") {
  const DigitScores scores = UnseenDigits(read_numeric_csv(shared_file("data/digits.csv"))).joint_softmax(0);
  CHECK(scores.accuracy >= 0.975);
  CHECK(scores.auroc_by_epistemic > 0.947);  // the softmax confidence of scikit-learn's network
}

}  // namespace gpstack::test::networks
