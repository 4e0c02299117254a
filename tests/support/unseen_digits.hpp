// Classifiers trained on the digits 0 to 6, and how well their uncertainty picks out 7 to 9.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "networks/perceptron.hpp"

namespace gpstack::test {

/// The chance that a positive scores above a negative. A tie counts half.
inline double auroc(const std::vector<double>& negatives, const std::vector<double>& positives) {
  double wins = 0;
  for (const double positive : positives) {
    for (const double negative : negatives)
      wins += positive == negative ? 0.5 : static_cast<double>(positive > negative);
  }
  return wins / static_cast<double>(negatives.size() * positives.size());
}

struct DigitScores {
  /// On the held-out 0 to 6, as are the next two.
  double accuracy{};
  /// The mean gap between confidence and accuracy, over ten bins of confidence.
  double calibration_error{};
  double log_likelihood{};
  /// Of the held-out 7 to 9 against the held-out 0 to 6: by the epistemic variance, by the variance of f, and by 1 −
  /// the largest probability.
  double auroc_by_epistemic{};
  double auroc_by_latent{};
  double auroc_by_confidence{};
};

class UnseenDigits {
 public:
  static constexpr Index classes = 7;

  /// The table has 64 pixels from 0 to 16, then the label. Rows 0, 5, 10 and so on are held out.
  explicit UnseenDigits(const Matrix& table) {
    std::vector<Index> train;
    std::vector<Index> held_out;
    const Matrix pixels = table.leftCols(table.cols() - 1) / 16;
    const Matrix labels = table.rightCols(1);
    for (Index i = 0; i < table.rows(); ++i) {
      if (i % 5 == 0) {
        held_out.push_back(i);
      } else if (labels(i) < classes) {
        train.push_back(i);
      }
    }
    x_ = detail::rows_of(pixels, train);
    y_ = detail::rows_of(labels, train);
    test_x_ = detail::rows_of(pixels, held_out);
    test_y_ = detail::rows_of(labels, held_out);
    one_hot_.setZero(x_.rows(), classes);
    for (Index i = 0; i < x_.rows(); ++i) one_hot_(i, static_cast<Index>(y_(i))) = 1;
  }

  /// It has no variance, so those scores are 0.5.
  DigitScores plain_network(std::uint64_t seed) const {
    const Matrix none = Matrix::Zero(test_x_.rows(), 1);
    return score(network(seed).predict(test_x_), none, none);
  }

  /// An exact regression of the one-hot labels on the network's hidden layer.
  DigitScores frozen_regression(std::uint64_t seed) const {
    const examples::Perceptron frozen = network(seed);
    const Matrix h = frozen.hidden(x_);
    const Matrix test_h = frozen.hidden(test_x_);
    ExactGP gp{RBF{.lengthscale = radius_of(h)}, ConstantMean{}, Gaussian{}};
    gp.fit(h, one_hot_);
    return score_regression(gp.predict(test_h));
  }

  DigitScores frozen_softmax(std::uint64_t seed) const {
    const examples::Perceptron frozen = network(seed);
    const Matrix h = frozen.hidden(x_);
    return classify(RBF{.lengthscale = radius_of(h)}, {.depth = 1, .inducing = 100}, h, frozen.hidden(test_x_), seed);
  }

  DigitScores joint_regression(std::uint64_t seed) const {
    DeepGP<AnyKernel, ConstantMean, Gaussian, float> gp{warp(), {}, {}, {.depth = 1, .inducing = 100}};
    gp.fit(x_, one_hot_, schedule(seed));
    return score_regression(gp.predict(test_x_));
  }

  DigitScores joint_softmax(std::uint64_t seed) const {
    return classify(warp(), {.depth = 1, .inducing = 100}, x_, test_x_, seed);
  }

  DigitScores on_pixels(Index depth, std::uint64_t seed) const {
    return classify(RBF{.lengthscale = radius_of(x_)}, {.depth = depth, .inducing = 100}, x_, test_x_, seed);
  }

 private:
  static FitOptions schedule(std::uint64_t seed) {
    return {.steps = 1500, .batch = 128, .rate = 0.02, .natural_rate = 0.1, .seed = seed};
  }

  /// No layer narrows, and one spread serves all pixels.
  AnyKernel warp() const {
    return Warp{Network{.widths = {64, 64}, .spread = radius_of(x_) / 8}, AnyKernel(RBF{.lengthscale = 8.0})};
  }

  /// The root mean squared distance from the centre.
  static double radius_of(const Matrix& x) {
    return (x.rowwise() - x.colwise().mean()).norm() / std::sqrt(static_cast<double>(x.rows()));
  }

  /// A regression has no probabilities of its own. These are the shares of its draws in which each class is on top,
  /// with one more draw shared among all classes, so that none is impossible.
  static Matrix chances_of_being_largest(const Prediction& prediction) {
    constexpr Index draws = 1000;
    const Matrix normals = detail::balanced_normals(draws, classes, 0);
    Matrix counts = Matrix::Constant(prediction.mean.rows(), classes, 1.0 / classes);
    for (Index i = 0; i < counts.rows(); ++i) {
      const Vector deviation = prediction.variance.row(i).cwiseSqrt();
      for (Index s = 0; s < draws; ++s) {
        Index top = 0;
        (prediction.mean.row(i) + deviation.transpose().cwiseProduct(normals.row(s))).maxCoeff(&top);
        ++counts(i, top);
      }
    }
    return counts / (draws + 1);
  }

  examples::Perceptron network(std::uint64_t seed) const { return {x_, one_hot_, {.softmax = true, .seed = seed}}; }

  DigitScores classify(const AnyKernel& kernel, const DeepOptions& layers, const Matrix& x, const Matrix& test_x,
                       std::uint64_t seed) const {
    DeepGP<AnyKernel, ConstantMean, Softmax, float> gp{kernel, {}, {}, layers};
    gp.fit(x, y_, schedule(seed));
    const Prediction prediction = gp.predict(test_x);
    return score(prediction.mean, prediction.epistemic, gp.predict_f(test_x).variance);
  }

  DigitScores score_regression(const Prediction& prediction) const {
    return score(chances_of_being_largest(prediction), prediction.epistemic, prediction.epistemic);
  }

  DigitScores score(const Matrix& probabilities, const Matrix& epistemic, const Matrix& latent) const {
    constexpr Index bins = 10;
    struct {
      std::vector<double> epistemic{};
      std::vector<double> latent{};
      std::vector<double> doubt{};
    } seen, unseen;
    Vector gaps = Vector::Zero(bins);
    double correct = 0;
    double logs = 0;
    for (Index i = 0; i < test_y_.rows(); ++i) {
      const auto label = static_cast<Index>(test_y_(i));
      Index choice = 0;
      const double confidence = probabilities.row(i).maxCoeff(&choice);
      auto& group = label < classes ? seen : unseen;
      group.epistemic.push_back(epistemic.row(i).sum());
      group.latent.push_back(latent.row(i).sum());
      group.doubt.push_back(1 - confidence);
      if (label >= classes) continue;
      const auto hit = static_cast<double>(choice == label);
      correct += hit;
      logs += std::log(probabilities(i, label));
      gaps(std::min(static_cast<Index>(confidence * bins), bins - 1)) += confidence - hit;
    }
    const auto count = static_cast<double>(seen.doubt.size());
    return {correct / count,
            gaps.cwiseAbs().sum() / count,
            logs / count,
            auroc(seen.epistemic, unseen.epistemic),
            auroc(seen.latent, unseen.latent),
            auroc(seen.doubt, unseen.doubt)};
  }

  Matrix x_;
  Matrix y_;
  Matrix one_hot_;
  Matrix test_x_;
  Matrix test_y_;
};

}  // namespace gpstack::test
