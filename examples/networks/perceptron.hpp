// An ordinary network, which stands for the one that you already have. It knows nothing of GPs.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "gpstack/tools.hpp"

namespace gpstack::examples {

struct PerceptronOptions {
  Index width{64};
  Index steps{2000};
  /// The targets are one-hot, and the outputs are probabilities. Otherwise the loss is the squared error.
  bool softmax{};
  std::uint64_t seed{};
};

/// One hidden layer of ReLUs, trained by Adam on batches. Inputs and targets should be of order one.
class Perceptron {
 public:
  Perceptron(const Matrix& x, const Matrix& y, const PerceptronOptions& options = {})
      : softmax_(options.softmax),
        first_(x.cols(), options.width, tools::key_of(options.seed, 0)),
        second_(options.width, y.cols(), tools::key_of(options.seed, 1)) {
    const Index size = std::min<Index>(x.rows(), 64);
    tools::Random random(options.seed);
    Matrix inputs(size, x.cols());
    Matrix targets(size, y.cols());
    for (Index step = 1; step <= options.steps; ++step) {
      for (Index i = 0; i < size; ++i) {
        const Index row = random.below(x.rows());
        inputs.row(i) = x.row(row);
        targets.row(i) = y.row(row);
      }
      const Matrix h = hidden(inputs);
      const Matrix pull = (targets - from_hidden(h)) / static_cast<double>(size);
      const Matrix hidden_pull = (h.array() > 0).select(product(pull, second_.weights().transpose()), 0);
      second_.learn(h, pull, step);
      first_.learn(inputs, hidden_pull, step);
    }
  }

  /// The last hidden layer, a row for each row of x.
  Matrix hidden(const Matrix& x) const { return first_.apply(x).cwiseMax(0); }
  Matrix predict(const Matrix& x) const { return from_hidden(hidden(x)); }

 private:
  static Matrix product(const Matrix& a, const Matrix& b) { return a * b; }

  class Affine {
   public:
    Affine(Index inputs, Index outputs, std::uint64_t key)
        : values_(inputs + 1, outputs), first_(Matrix::Zero(inputs + 1, outputs)), second_(first_) {
      tools::Random random(key);
      const double reach = std::sqrt(6 / static_cast<double>(inputs + outputs));
      for (Index i = 0; i < values_.size(); ++i) values_(i) = reach * (2 * random.uniform() - 1);
    }

    Matrix weights() const { return values_.topRows(values_.rows() - 1); }
    Matrix apply(const Matrix& x) const { return product(with_ones(x), values_); }
    /// One step of Adam, with weight decay. Steps count from 1.
    void learn(const Matrix& x, const Matrix& pull, Index step) {
      constexpr double rate = 0.003;
      constexpr double decay = 1e-4;
      const Matrix gradient = product(with_ones(x).transpose(), pull) - decay * values_;
      first_ = 0.9 * first_ + 0.1 * gradient;
      second_ = 0.99 * second_ + 0.01 * gradient.cwiseAbs2();
      const auto weight = [step](double memory) { return 1 - std::pow(memory, static_cast<double>(step)); };
      values_.array() += rate * (first_.array() / weight(0.9)) / ((second_.array() / weight(0.99)).sqrt() + 1e-8);
    }

   private:
    static Matrix with_ones(const Matrix& x) {
      Matrix wider = Matrix::Ones(x.rows(), x.cols() + 1);
      wider.leftCols(x.cols()) = x;
      return wider;
    }

    /// The last row is the bias.
    Matrix values_;
    /// Adam's moments.
    Matrix first_;
    Matrix second_;
  };

  Matrix from_hidden(const Matrix& h) const {
    Matrix out = second_.apply(h);
    for (Index i = 0; softmax_ && i < out.rows(); ++i) {
      out.row(i) = (out.row(i).array() - out.row(i).maxCoeff()).exp();
      out.row(i) /= out.row(i).sum();
    }
    return out;
  }

  bool softmax_;
  Affine first_;
  Affine second_;
};

}  // namespace gpstack::examples
