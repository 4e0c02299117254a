// Models used from the caller's own threads. It also runs under ThreadSanitizer.
#include <thread>

#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::concurrency {
using namespace numeric;

/// Each of eight threads must get what its job gives when it runs alone. Assertions stay on this thread.
template <class Job>
void check_side_by_side(const Job& job) {
  std::vector<Matrix> results(8);
  std::vector<std::thread> running;
  running.reserve(results.size());
  for (std::size_t t = 0; t < results.size(); ++t) running.emplace_back([&, t] { results[t] = job(t); });
  for (std::thread& thread : running) thread.join();
  for (std::size_t t = 0; t < results.size(); ++t) CHECK(gap(results[t], job(t)) == 0);
}

template <class Check>
void for_each_model(const Check& check) {
  check(ExactGP{RBF{} + Matern32{}, LinearMean{}, Gaussian{}});
  check(DeepGP{RBF{}, LinearMean{}, Gaussian{}, {.inducing = 30}});
}

TEST_CASE("eight threads predict from one model") {
  const Sample s = smooth_sample(150, 2);
  for_each_model([&](auto fitted) {
    fitted.fit(s.x, s.y, {.steps = 2});
    const auto& gp = fitted;
    check_side_by_side([&](std::size_t t) {
      const Matrix x = normals(20, 2, t);
      const Matrix level = Matrix::Constant(20, 1, gp.get("likelihood.variance")(0) + gp.coordinates()(0));
      return beside(beside(gp.predict(x).variance, gp.log_density(x, level)),
                    beside(gp.interval(x).upper, gp.sample_f(x).front()));
    });
  });
}

TEST_CASE("eight threads fit and change their own copies of one model") {
  const Sample s = smooth_sample(150, 2);
  for_each_model([&](auto shared) {
    shared.fit(s.x, s.y, {.steps = 4, .progress = [](const Progress& now) { return now.step < 2; }});
    check_side_by_side([&](std::size_t t) {
      auto own = shared;
      own.fit(s.x, s.y, {.steps = 4, .seed = t % 2});  // half of them resume
      own.set("likelihood.variance", 0.1 + static_cast<double>(t));
      return own.predict(rows_from(s.x, 0, 3)).variance;
    });
  });
}

}  // namespace gpstack::test::concurrency
