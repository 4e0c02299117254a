// Default fits of random, awkward data sets. It counts the errors and the results that are not finite.
//
//   random_fits [COUNT [FIRST_SEED]]
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "gpstack/runtime.hpp"

using namespace gpstack;

namespace {

struct Task {
  Matrix x;
  Vector y;
  /// Of the targets, before their scale and shift.
  Vector signal;
};

/// Columns are smooth, discrete, constant or copies, at scales from 1e-9 to 1e9 and far from zero. Rows may repeat.
Task random_task(detail::Random& random, Index most_rows) {
  const auto magnitude = [&] { return std::pow(10.0, 18 * random.uniform() - 9); };
  const auto offset = [&] { return random.below(3) == 0 ? std::pow(10.0, 6 * random.uniform()) : 0.0; };
  const Index rows = 1 + random.below(most_rows);
  Task task{Matrix(rows, 1 + random.below(4)), Vector(rows), Vector::Zero(rows)};
  const Index distinct = random.below(4) == 0 ? 1 + random.below(rows) : rows;
  for (Index d = 0; d < task.x.cols(); ++d) {
    const Index kind = random.below(8);
    const double unit = magnitude();
    const double shift = offset();
    for (Index i = 0; i < rows; ++i) {
      const double smooth = random.normal();
      const double value = kind == 0 ? 1 : (kind == 1 ? std::round(smooth) : smooth);
      task.x(i, d) = i >= distinct ? task.x(i % distinct, d) : unit * (value + shift);
      task.signal(i) += std::sin(2 * (task.x(i, d) / unit - shift));
    }
    if (kind == 2) task.x.col(d) = task.x.col(0);
  }
  const Index kind = random.below(8);
  const double unit = magnitude();
  const double shift = offset();
  const double noise = kind == 0 ? 0 : std::pow(10.0, -3 * random.uniform());
  for (Index i = 0; i < rows; ++i) {
    const double outlier = kind == 1 && random.below(10) == 0 ? 1e3 : 1;
    task.y(i) = unit * ((kind == 2 ? 1 : task.signal(i) + outlier * noise * random.normal()) + shift);
  }
  return task;
}

template <IsModel M>
bool is_sound(M model, const Matrix& x, const Vector& y) {
  const FitReport report = model.fit(x, y);
  const Prediction p = model.predict(detail::stacked(x, 1.5 * x));
  return std::isfinite(report.objective) && p.mean.allFinite() && p.variance.allFinite() &&
         p.epistemic.minCoeff() >= 0 && p.aleatoric.minCoeff() >= 0 && model.log_density(x, y).allFinite();
}

/// One fit in five is deep, since those take far longer.
bool fit_one(Index seed) {
  const std::vector<std::string> kernels{"rbf",          "matern12",       "matern32",
                                         "matern52",     "rbf + matern32", "rational_quadratic",
                                         "rbf + linear", "rbf + white",    "periodic * matern52"};
  detail::Random random(static_cast<std::uint64_t>(seed));
  const bool deep = seed % 5 == 0;
  const auto [x, y, signal] = random_task(random, deep ? 24 : 120);
  const AnyKernel kernel = parse_kernel(kernels[detail::to_size(random.below(std::ssize(kernels)))]);
  const Vector labels = (signal.array() > 0).cast<double>();
  const Vector counts = signal.array().exp().round();
  const DeepOptions layers{.depth = 1 + random.below(3)};
  switch (random.below(8) + (deep ? 8 : 0)) {
    case 0:
      return is_sound(ExactGP{kernel, ConstantMean{}, Bernoulli{}}, x, labels);
    case 1:
      return is_sound(ExactGP{kernel, ConstantMean{}, Poisson{}}, x, counts);
    case 2:
      return is_sound(ExactGP<AnyKernel, ConstantMean, Gaussian, float>{kernel}, x, y);
    case 3:
      return is_sound(ExactGP{kernel, ZeroMean{}, Gaussian{}}, x, y);
    case 4:
      return is_sound(ExactGP{kernel, LinearMean{}, Gaussian{}}, x, y);
    case 8:
      return is_sound(DeepGP{kernel, ConstantMean{}, Bernoulli{}, layers}, x, labels);
    case 9:
      return is_sound(DeepGP{kernel, ConstantMean{}, Poisson{}, layers}, x, counts);
    case 10:
      return is_sound(DeepGP<AnyKernel, ConstantMean, Gaussian, float>{kernel, {}, {}, layers}, x, y);
    case 11:
      return is_sound(DeepGP{kernel, ZeroMean{}, Gaussian{}, layers}, x, y);
    case 12:
      return is_sound(DeepGP{kernel, ConstantMean{}, Heteroscedastic{}, layers}, x, y);
    default:
      return deep ? is_sound(DeepGP{kernel, ConstantMean{}, Gaussian{}, layers}, x, y)
                  : is_sound(ExactGP{kernel, ConstantMean{}, Gaussian{}}, x, y);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Index count = argc > 1 ? std::stol(argv[1]) : 2000;
  const Index first = argc > 2 ? std::stol(argv[2]) : 0;
  int errors = 0;
  int unsound = 0;
  for (Index seed = first; seed < first + count; ++seed) {
    try {
      if (fit_one(seed)) continue;
      std::printf("seed %td: a result is not finite\n", seed);
      ++unsound;
    } catch (const NumericalError& error) {
      std::printf("seed %td: %s\n", seed, error.what());
      ++errors;
    }
  }
  std::printf("%td fits: %d refused with a NumericalError, %d with results that are not finite\n", count, errors,
              unsound);
  return unsound == 0 ? 0 : 1;
}
