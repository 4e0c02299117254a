// mpi::fit, on any number of ranks. Every assertion is a CHECK, since a rank that left a test would strand the others.
#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

#include <atomic>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <thread>

#include "mpi/support.hpp"

namespace {
long all_reduces = 0;
int last_count = 0;
/// The call with this number is given an operation that MPI refuses.
long faulty_all_reduce = 0;
int thread_level = MPI_THREAD_FUNNELED;
/// The allocation that brings it to zero fails.
std::atomic<long> allocations_left{0};
}  // namespace

// MPI's profiling interface lets a program stand between a library and MPI.
extern "C" int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op, MPI_Comm ranks) {
  ++all_reduces;
  last_count = count;
  return PMPI_Allreduce(from, to, count, type, all_reduces == faulty_all_reduce ? MPI_OP_NULL : op, ranks);
}

extern "C" int MPI_Query_thread(int* level) {
  *level = thread_level;
  return MPI_SUCCESS;
}

[[gnu::noinline]] void* operator new(std::size_t size) {
  void* const memory = --allocations_left == 0 ? nullptr : std::malloc(std::max<std::size_t>(size, 1));
  return memory != nullptr ? memory : throw std::bad_alloc();
}
// A sort asks for its buffer in this way, and does without it, so these requests do not count.
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return std::malloc(size + 1); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace gpstack::test {
namespace {

template <class M>
FitReport fit(M& model, const Rows& shard, const FitOptions& options) {
  return mpi::fit(model, shard.x, shard.y, MPI_COMM_WORLD, options);
}

/// Keeps the first step's objective and gradient, as the trainer gets them.
template <class Base>
struct Recorded : Base {
  using Base::Base;
  bool reduce(double& objective, Vector& gradient, const detail::ParameterList& parameters,
              const detail::Diagonals& diagonals) override {
    const bool going = Base::reduce(objective, gradient, parameters, diagonals);
    first.value = objective;
    for (const detail::Named& entry : parameters) {
      if (!entry.learned()) continue;
      Matrix& slopes = first.derivatives[entry.name] = entry.parameter->value();
      view(slopes).assign(Gradient{gradient.data()}.matrix(*entry.parameter));
      for (Index j = 0; entry.role.triangular && j < slopes.cols(); ++j)
        slopes.col(j).head(j % slopes.rows()).setZero();
    }
    return going;
  }
  ObjectiveValue first;
};

TEST_CASE("the reduced full-batch gradient is the single process's") {
  const Index depth = GENERATE(1, 2, 3);
  const int empty = GENERATE(-1, 0, 1);
  const Rows all = Rows::simulate(150);
  auto model = small_model(depth);
  model.set("likelihood.variance", with_prior(0.1, prior::LogNormal{-2, 1}));
  model.fit(all.x, all.y, {.steps = 15, .batch = 50});  // away from the start, where many slopes are zero
  auto alone = model;
  const detail::Data data{all.x, all.y};
  Recorded<detail::RowsInMemory> whole(data);
  const FitReport expected = detail::Access::held(alone).fit(whole, {.steps = 1, .batch = 150});

  detail::Channel channel(MPI_COMM_WORLD);
  const Rows shard = all.shard(empty);
  Recorded<detail::ShardedRows> shared(detail::Data{shard.x, shard.y}, channel);
  CHECK_THAT(detail::Access::held(model).fit(shared, {.steps = 1, .batch = 150}).history[0],
             WithinRel(expected.history[0], 1e-10));
  for (const auto& [name, slopes] : whole.first.derivatives) {
    CAPTURE(depth, empty, name);
    CHECK(slopes.norm() > 0);
    CHECK((shared.first.derivatives[name] - slopes).norm() <= 1e-10 * slopes.norm());
  }
}

TEST_CASE("minibatches of uneven shards estimate the ELBO of all rows") {
  // Shards of 20, 40 and 60 rows, or 40 and 80, give one row each to a batch of 1. So 240 steps are whole epochs.
  const Rows all = Rows::simulate(120);
  auto model = small_model(1);
  const FitReport report = fit(model, all.shard(), {.steps = 240, .batch = 1, .rate = 0, .natural_rate = 0});
  CHECK_THAT(Eigen::Map<const Vector>(report.history.data(), 240).mean(), WithinRel(model.elbo(all.x, all.y), 1e-10));
}

TEST_CASE("the batch is shared out by the shards' sizes") {
  const Rows shard = Rows::simulate(600).shard();
  detail::Channel channel(MPI_COMM_WORLD);
  detail::ShardedRows rows({shard.x, shard.y}, channel);
  detail::IndexedRows batch;
  CHECK(rows.fill(0, 60, 0, batch) == 10);
  CHECK(batch.data.rows() * 10 == shard.x.rows());
}

TEST_CASE("fitted scores agree with a single process's, and every rank has the same bits") {
  const Rows all = Rows::simulate(600);
  const Rows fresh = Rows::simulate(200, 1);
  const FitOptions options{.steps = 500, .batch = 60};
  auto alone = small_model();
  auto shared = small_model();
  alone.fit(all.x, all.y, options);
  const FitReport report = fit(shared, all.shard(GENERATE(-1, 0)), options);
  const Scores expected = evaluate(alone, fresh.x, fresh.y);
  const Scores scores = evaluate(shared, fresh.x, fresh.y);
  CHECK_THAT(scores.rmse, WithinRel(expected.rmse, 0.05));
  CHECK_THAT(scores.log_likelihood, WithinAbs(expected.log_likelihood, 0.05));
  CHECK(same_on_all_ranks(shared.coordinates()));
  CHECK(same_on_all_ranks(Eigen::Map<const Vector>(report.history.data(), report.steps)));
  if (ranks() == 1) CHECK(shared.coordinates() == alone.coordinates());
}

TEST_CASE("known noise, restarts, validation and the stopping rule work as in one process") {
  const Rows all = Rows::simulate(60);
  const Rows held_out = Rows::simulate(30, 1);
  const Rows shard = all.shard();
  const FitOptions options = GENERATE_REF(FitOptions{.batch = 60}, FitOptions{.steps = 30, .batch = 60, .restarts = 2},
                                          FitOptions{.steps = 260, .validation = Validation{held_out.x, held_out.y}});
  auto alone = small_model(1, 6);
  auto shared = alone;
  const FitReport expected = alone.fit(all.x, Observed{all.y, 0.01 * all.x.col(0).cwiseAbs()}, options);
  const FitReport report =
      mpi::fit(shared, shard.x, Observed{shard.y, 0.01 * shard.x.col(0).cwiseAbs()}, MPI_COMM_WORLD, options);
  CHECK(report.stop == expected.stop);
  CHECK(report.steps == expected.steps);
  CHECK_THAT(report.objective, WithinAbs(expected.objective, 0.01));
}

TEST_CASE("starting values come from all shards") {
  Rows all = Rows::simulate(GENERATE(100, 20000));
  all.x.conservativeResize(Eigen::NoChange, 3);
  all.x.col(2).setConstant(0.1);
  all.y.setZero();
  all.y(all.y.rows() - 2) = 2;  // a class that one row of one rank has
  auto alone = small_model<Softmax>();
  auto shared = alone;
  alone.fit(all.x, all.y, {.steps = 0});
  fit(shared, all.shard(GENERATE(-1, 0)), {.steps = 0});
  CHECK(shared.outputs() == 3);
  for (const std::string& name : alone.parameter_names()) {
    CAPTURE(name);
    CHECK(shared.get(name).isApprox(alone.get(name), 1e-10));
  }
}

TEST_CASE("a step is one all-reduce, of the learned values with half of each q_root") {
  auto model = small_model(2, 12);
  model.set("layers.1.kernel.variance", fixed(1.0));
  std::vector<long> calls;
  int count = 0;
  const auto note = [&](const Progress&) {
    calls.push_back(all_reduces);
    count = last_count;
    return true;
  };
  fit(model, Rows::simulate(90).shard(), {.steps = 11, .batch = 30, .progress = note});
  CHECK(calls.back() - calls.front() == 10);
  const int kernels = 3 + 2;
  const int inducing = 2 * 12 * 2;
  const int skip = 2 * 2;
  const int q = 2 * (12 + 12) + 12 + 12 * 13 / 2;         // two hidden outputs in a mean field, and the last in full
  CHECK(count == kernels + inducing + skip + q + 2 + 4);  // the mean and the noise; the objective and three flags
  CHECK(mpi::bytes_per_step(model) == 8 * count);
}

TEST_CASE("one rank's callback stops all, and they resume to the same bits") {
  const Rows shard = Rows::simulate(90).shard();
  const Index last_step = GENERATE(1, 10, 13);  // the first run ends at step 10
  FitOptions options{.steps = 20, .batch = 30, .restarts = 1};
  auto through = small_model();
  auto stopped = small_model();
  const FitReport expected = fit(through, shard, options);
  if (is_last()) options.progress = [&](const Progress& now) { return now.step != last_step; };
  const FitReport report = fit(stopped, shard, options);
  CHECK((report.stop == Stop::callback && report.steps == last_step));
  CHECK(fit(stopped, shard, options).history == expected.history);
  CHECK(stopped.coordinates() == through.coordinates());
}

TEST_CASE("bad input on one rank reaches all") {
  Rows shard = Rows::simulate(60).shard();
  shard.y = (shard.y.array() > 10.5).cast<double>();
  auto model = small_model<Bernoulli>();
  const auto refusal = [&](const std::function<void(Rows&)>& spoil) {
    Rows spoilt = shard;
    if (is_last()) spoil(spoilt);
    CHECK_THROWS_AS(fit(model, spoilt, {.steps = 2}), InputError);
    return message_of([&] { fit(model, spoilt, {.steps = 2}); });
  };
  const std::string from = is_last() ? "gpstack: " : detail::text("gpstack: rank ", ranks() - 1, ": ");
  CHECK_THAT(refusal([](Rows& r) { r.x(3, 1) = NAN; }), mentions(from + "X has nan at row 3, column 1"));
  CHECK_THAT(refusal([](Rows& r) { r.x.resize(0, 2); }), mentions(from + "X has 0 rows, but y has"));
  CHECK_THAT(refusal([](Rows& r) { r.y(5) = 7; }), mentions(from) && mentions("row 5"));
  CHECK_THAT(message_of([&] { fit(model, {}, {}); }), mentions("no rank has any rows"));
  CHECK_THAT(message_of([&] { mpi::fit(model, shard.x, shard.y, MPI_COMM_NULL); }), mentions("communicator"));
  CHECK_FALSE(model.is_ready());
}

TEST_CASE("labels are one-hot only if those of all shards are") {
  Rows all = Rows::simulate(60);
  all.y = Matrix::Identity(2, 2).replicate(30, 1);
  auto model = small_model<Bernoulli>();
  CHECK_THAT(message_of([&] { fit(model, all.shard(), {.steps = 1}); }), mentions("one-hot"));
  all.y.row(0).setOnes();
  CHECK_NOTHROW(fit(model, all.shard(), {.steps = 1}));
}

TEST_CASE("ranks that differ are refused") {
  if (ranks() == 1) return;
  const Rows shard = Rows::simulate(90).shard();
  const auto refusal = [&](auto other, const Rows& rows, const FitOptions& options) {
    auto usual = small_model();
    return message_of([&] { is_last() ? fit(other, rows, options) : fit(usual, shard, {.steps = 3}); });
  };
  auto model = small_model();
  CHECK_THAT(refusal(model, {shard.x.leftCols(1), shard.y}, {.steps = 3}), mentions("the same columns"));
  CHECK_THAT(refusal(model, {shard.x, shard.x}, {.steps = 3}), mentions("the same columns"));
  CHECK_THAT(refusal(model, shard, {.steps = 4}), mentions("options differ"));
  CHECK_THAT(refusal(model, shard, {.steps = 3, .seed = 1}), mentions("options differ"));
  CHECK_THAT(refusal(model, shard, {.steps = 3, .validation = Validation{shard.x, shard.y}}), mentions("options"));
  CHECK_THAT(refusal(small_model(3), shard, {.steps = 3}), mentions("models differ"));
  CHECK_THAT(refusal(small_model<StudentT>(), shard, {.steps = 3}), mentions("models differ"));
  CHECK_THAT(refusal(small_model(2, 13), shard, {.steps = 3}), mentions("models start differently"));
  model.set("likelihood.variance", with_prior({}, prior::LogNormal{0, 1}));
  CHECK_THAT(refusal(model, shard, {.steps = 3}), mentions("models differ"));
  model = small_model();
  model.fit(shard.x, shard.y, {.steps = 1});
  CHECK_THAT(refusal(model, shard, {.steps = 3}), mentions("models differ"));
}

TEST_CASE("an exception from one rank's callback reaches all, and no model changes") {
  const Rows shard = Rows::simulate(60).shard();
  const Index step = GENERATE(1, 3, 5);
  auto model = small_model();
  fit(model, shard, {.steps = 2});
  const Vector before = model.coordinates();
  const auto failing = [&](auto error) {
    const auto progress = [&](const Progress& now) { return is_last() && now.step == step ? throw error : true; };
    fit(model, shard, {.steps = 5, .progress = progress});
  };
  CHECK_THAT(message_of([&] { failing(std::logic_error("no plot")); }), mentions("no plot"));
  CHECK_THAT(message_of([&] { failing(Error(std::string(5000, 'x'))); }), mentions(std::string(1000, 'x')));
  CHECK_THROWS_AS(failing(FileError("full")), FileError);
  CHECK_THROWS(failing(42));
  CHECK(model.coordinates() == before);
}

TEST_CASE("a kernel that fails on one rank, from the start to the diagnosis, fails on all") {
  std::atomic<long> left{0};
  const FunctionKernel kernel{[&left](const auto& a, const auto& b, const auto& p) {
                                using std::exp;
                                if (--left == 0) throw std::domain_error("outside the table");
                                return exp(-p(0) * (a - b).squaredNorm());
                              },
                              {positive(0.5)}};
  const Rows shard = Rows::simulate(18).shard();
  const auto attempt = [&](long countdown) {
    DeepGP model{kernel, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 3}};
    left = is_last() ? countdown : 0;
    return message_of([&] { fit(model, shard, {.steps = 3}); });
  };
  CHECK(attempt(0).empty());
  long calls = -left;
  MPI_Bcast(&calls, 1, MPI_LONG, ranks() - 1, MPI_COMM_WORLD);
  for (long i = 0; i <= 12; ++i) CHECK_THAT(attempt(1 + (calls - 1) * i / 12), mentions("outside the table"));
}

TEST_CASE("numbers that are not finite on one rank are undone on all") {
  std::atomic<bool> broken{false};
  const FunctionMean mean{[&broken](const auto& x, const auto& p) { return p(0) * x(1) * (broken ? NAN : 1.0); },
                          {0.1}};
  DeepGP model{RBF{}, mean, Gaussian{}, {.depth = 1, .inducing = 6}};
  const auto spoil = [&](const Progress& now) {
    broken = is_last() && now.step == 3;
    return true;
  };
  CHECK_THROWS_AS(fit(model, Rows::simulate(60).shard(), {.steps = 6, .progress = spoil}), NumericalError);
}

TEST_CASE("a failed allocation on one rank, at any stage, reaches all") {
  const Rows shard = Rows::simulate(18).shard();
  const auto attempt = [&](long countdown) {
    auto model = small_model(2, 3);
    long made = 0;
    const std::string message = message_of([&] {
      allocations_left = is_last() ? countdown : 0;
      fit(model, shard, {.steps = 2});
      made = countdown - allocations_left.exchange(0);
    });
    CHECK(model.is_ready() == message.empty());
    return std::pair(message, made);
  };
  attempt(0);
  long total = attempt(0).second;
  MPI_Bcast(&total, 1, MPI_LONG, ranks() - 1, MPI_COMM_WORLD);
  for (long i = 0; i <= 100; ++i) CHECK_THAT(attempt(1 + (total - 1) * i / 100).first, mentions("bad_alloc"));
}

TEST_CASE("an error of MPI is thrown, and the caller's handler stays") {
  auto model = small_model();
  faulty_all_reduce = all_reduces + 3;
  CHECK_THROWS_WITH(fit(model, Rows::simulate(60).shard(), {.steps = 2}), mentions("MPI reports error"));
  CHECK(!model.is_ready());
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  CHECK(handler == MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
}

TEST_CASE("a fit keeps to the threads that MPI allows") {
  const Rows shard = Rows::simulate(60).shard();
  const ScopedThreads wanted(2);
  auto model = small_model();
  std::string message;
  std::thread([&] { message = message_of([&] { fit(model, shard, {.steps = 2}); }); }).join();
  CHECK_THAT(message, mentions("the thread that started MPI"));

  int used = 0;
  const auto count = [&](const Progress&) {
    used = threads();
    return true;
  };
  fit(model, shard, {.steps = 2, .progress = count});
  CHECK(used == threads());

  if (is_last()) thread_level = MPI_THREAD_SINGLE;
  fit(model, shard, {.steps = 2, .progress = count});
  CHECK(used == (is_last() ? 1 : threads()));
  CHECK_THROWS_WITH(fit(model, shard, {.steps = 2, .threads = 2}), mentions("MPI_THREAD_FUNNELED"));
  thread_level = MPI_THREAD_FUNNELED;
}

}  // namespace
}  // namespace gpstack::test

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  const int failures = Catch::Session().run(argc, argv);
  MPI_Finalize();
  return failures == 0 ? 0 : 1;
}
