// What allocates, and what happens when an allocation fails. The C allocator is replaced, because Eigen calls it
// directly and every operator new ends in it.
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <thread>

#include "models/deployment.hpp"
#include "support/catch.hpp"
#include "support/encoded_model.hpp"

#ifdef __GLIBC__
namespace {

thread_local long allocations = 0;
/// Of the allocations of at least `least_failing` bytes, the one that brings this to zero fails.
std::atomic<long> countdown{0};
std::atomic<std::size_t> least_failing{0};

bool granted(std::size_t bytes) {
  ++allocations;
  return bytes < least_failing || --countdown != 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t bytes) noexcept { return granted(bytes) ? __libc_malloc(bytes) : nullptr; }
void* calloc(std::size_t n, std::size_t each) noexcept { return granted(n * each) ? __libc_calloc(n, each) : nullptr; }
void* realloc(void* old, std::size_t bytes) noexcept { return granted(bytes) ? __libc_realloc(old, bytes) : nullptr; }
void* memalign(std::size_t to, std::size_t bytes) noexcept {
  return granted(bytes) ? __libc_memalign(to, bytes) : nullptr;
}
void* aligned_alloc(std::size_t to, std::size_t bytes) noexcept { return memalign(to, bytes); }
int posix_memalign(void** out, std::size_t to, std::size_t bytes) noexcept {
  *out = memalign(to, bytes);
  return *out != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace gpstack::test::deployment {
namespace {

long allocations_in(detail::FunctionRef<void()> call) {
  const long before = allocations;
  call();
  return allocations - before;
}

TEST_CASE("the count sees Eigen, operator new and aligned allocation") {
  static Vector vector;
  static std::string words;
  static detail::Buffer<double> buffer;
  CHECK(allocations_in([] { vector.setOnes(100); }) == 1);
  CHECK(allocations_in([] { words.assign(100, 'x'); }) == 1);
  CHECK(allocations_in([] { buffer.resize(10, 10); }) == 1);
}

/// From the very first call on, at points inside the data and far outside it.
long allocations_of(Predictor& predictor, Index outputs) {
  Matrix x = inputs(12, 5);
  x.bottomRows(4) *= 8;
  Vector mean(outputs);
  const Matrix row(1, outputs);
  Prediction prediction{row, row, row, row};
  Slopes slopes{Matrix(outputs, 3), Matrix(outputs, 3)};
  return allocations_in([&] {
    for (Index i = 0; i < x.rows(); ++i) {
      predictor.mean(x.row(i), mean);
      predictor.predict(x.row(i).transpose().cast<float>(), prediction);
      predictor.gradient(0.5 * (x.row(i) + x.row(0)), slopes);
      predictor.gradient(x.row(i), prediction, slopes);
      predictor.mean_gradient(x.row(i), slopes.mean);
    }
  });
}

TEST_CASE("no call of a Predictor allocates") {
  Predictor assigned = subjects().back().predictor;
  for (Subject& subject : fit_subjects()) {
    CAPTURE(subject.name);
    const Index outputs = subject.expected.mean.cols();
    Predictor copy = subject.predictor;
    long on_another_thread = -1;
    std::thread([&] { on_another_thread = allocations_of(copy, outputs); }).join();
    CHECK(on_another_thread == 0);
    CHECK(allocations_of(subject.predictor, outputs) == 0);
    assigned = copy;
    CHECK(allocations_of(assigned, outputs) == 0);
  }
}

TEST_CASE("Hessians, propagation and function draws allocate only at their first call") {
  const Matrix x = inputs(6, 5);
  const Matrix covariance = (0.01 * units.cwiseAbs2()).asDiagonal();
  for (Subject subject : subjects()) {
    CAPTURE(subject.name);
    Matrix hessian;
    Propagated moments;
    const auto calls = [&](Index row, double width) {
      subject.predictor.mean_hessian(x.row(row), 0, hessian);
      subject.predictor.propagate(x.row(row), width * covariance, moments);
    };
    calls(0, 0);
    const auto later_calls = [&] {
      for (Index row = 1; row < x.rows(); ++row) calls(row, static_cast<double>(row));
    };
    CHECK(allocations_in(later_calls) == 0);
  }
  for (AnyModel gp :
       {AnyModel(ExactGP{Matern52{}, LinearMean{}, Gaussian{}}), AnyModel(DeepGP{RBF{}, ZeroMean{}, Gaussian{}})}) {
    gp.fit(x, x.leftCols(2), {.steps = 2});
    const FunctionDraw f = gp.sample_functions()[0];
    Vector value;
    Matrix jacobian;
    f.gradient(x.row(0), value, jacobian);
    CHECK(allocations_in([&] {
            f.value(x.row(1), value);
            f.gradient(x.row(2), jacobian);
          }) == 0);
  }
}

TEST_CASE("a Predictor behind an encoding does not allocate, even for a missing cell") {
  const detail::Data rows{inputs(40, 1), inputs(40, 2).col(0)};
  const detail::Encoding encoding = detail::encoding_of(detail::Table(rows, {}), true, 1);
  ExactGP gp{Matern52{}, LinearMean{}, Gaussian{}};
  gp.condition(encoding(rows.x), rows.y);
  Predictor predictor{behind_encoding(encoding, gp)};
  CHECK(allocations_of(predictor, 1) == 0);
  const Matrix row(1, 1);
  Prediction prediction{row, row, row, row};
  CHECK(allocations_in([&] { predictor.predict(Eigen::Vector3d(0.5, NAN, NAN), prediction); }) == 0);
}

/// Fails each allocation of `change` in turn. The error must arrive and leave the model as it was.
template <class M, class Change>
void fail_each_allocation(const M& start, const Change& change, std::size_t least_bytes = 0) {
  const auto values = [](const M& model) { return model.is_ready() ? model.predict(points()).mean : Matrix(0, 0); };
  M expected = start;
  change(expected);
  least_failing = least_bytes;
  M model = start;
  long failures = 0;
  for (bool failed = true; failed; failures += failed ? 1 : 0) {
    countdown = failures + 1;
    try {
      change(model);
      failed = false;
    } catch (const std::bad_alloc&) {
      failed = true;
    }
    // A sort may do without its buffer, so a failure need not throw.
    const bool reached = countdown.exchange(0) <= 0;
    if (values(model) != values(failed ? start : expected)) FAIL("the model is wrong after failure " << failures);
    if (!failed && reached) model = start;
    failed = reached;
  }
  CHECK(failures > 0);
  CHECK(values(model) == values(expected));
}

Vector targets_at(const Matrix& x) { return (x.col(0).array() / 900).sin() + x.col(2).array(); }

TEST_CASE("a failed allocation anywhere in an exact GP's calls reaches the caller") {
  const Matrix x = inputs(12, 1);
  const Vector y = targets_at(x);
  ExactGP model{RBF{} + on({0}, Periodic{}), LinearMean{}, Gaussian{}};
  const auto fit = [&](auto& gp) { gp.fit(x, y, {.steps = 4, .restarts = 1}); };
  fail_each_allocation(model, fit);
  model.fit(x.topRows(8), y.head(8), {.steps = 2});
  fail_each_allocation(model, fit);
  fail_each_allocation(model, [&](auto& gp) { gp.add(x.row(9), y.row(9)); });
  fail_each_allocation(model, [&](auto& gp) { gp.remove(3); });
  fail_each_allocation(model, [&](auto& gp) { gp.thin(5); });
  fail_each_allocation(model, [&](auto& gp) { gp.set("kernel.0.lengthscale", 2.0); });
  const Vector labels = (y.array() > y.mean()).cast<double>();
  fail_each_allocation(ExactGP{RBF{}, ZeroMean{}, Bernoulli{}}, [&](auto& gp) { gp.fit(x, labels, {.steps = 1}); });
}

TEST_CASE("a failed allocation anywhere in a deep fit reaches the caller") {
  const Matrix x = inputs(12, 1);
  const Vector y = targets_at(x);
  DeepGP model{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 2, .width = 2, .inducing = 6}};
  model.set_draws(2);
  const FitOptions options{.steps = 2, .batch = 8, .restarts = 1, .validation = Validation{x, y}};
  fail_each_allocation(model, [&](auto& gp) { gp.fit(x, y, options); });
  model.fit(x.topRows(5), y.head(5), {.steps = 2});
  fail_each_allocation(model, [&](auto& gp) { gp.fit(x.topRows(8), y.head(8), {.steps = 2}); });  // Z grows

  struct Source {
    const Matrix& x;
    Index rows() const { return x.rows(); }
    void fill(const BatchPosition& at, Batch& batch) const {
      batch.x = x.middleRows(at.first, at.count);
      batch.y = targets_at(batch.x);
    }
  };
  fail_each_allocation(model, [&](auto& gp) { gp.fit(Source{x}, {.steps = 2, .batch = 8}); });
}

TEST_CASE("a failed allocation on any of a fit's threads reaches the caller") {
  const Matrix x = inputs(300, 1);
  const Vector y = targets_at(x);
  const auto fit = [&](auto& gp) { gp.fit(x, y, {.steps = 1}); };
  // OpenMP ends the program if its own small allocations fail.
  constexpr std::size_t large = 32768;
  set_threads(2);
  fail_each_allocation(ExactGP{RBF{}, ConstantMean{}, Gaussian{}}, fit, large);
  fail_each_allocation(DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 2, .inducing = 40}}, fit, large);
  set_threads(0);
}

}  // namespace
}  // namespace gpstack::test::deployment
#else
TEST_CASE("allocations are counted") { WARN("skipped: replacing the allocator needs the GNU C library"); }
#endif
