#include <limits>

#include "io/support.hpp"

namespace gpstack::test::files {

/// What loading says; empty if it succeeds. Any error but a FileError, or a change to the model, fails the test.
template <IsModel M>
std::string refusal(M model, const Archive& archive) {
  const auto before = detail::Access::inference(model).posterior();
  try {
    detail::load_archive(model, archive);
  } catch (const FileError& error) {
    CHECK(detail::Access::inference(model).posterior() == before);
    return error.what();
  }
  return {};
}

template <class Value>
Archive with(Archive archive, const std::string& name, const Value& value) {
  archive.put(name, value);
  return archive;
}

Archive without(const Archive& archive, const std::string& name) {
  std::ostringstream out;
  archive.write(out);
  const std::string whole = out.str();
  std::vector<detail::zip::Member> members = detail::zip::read(whole);
  std::erase_if(members, [&](const detail::zip::Member& member) { return member.name == name + ".npy"; });
  std::stringstream rest;
  detail::zip::write(members, [&](std::string_view piece) { rest << piece; });
  return Archive::read(rest);
}

auto updated_exact() {
  const Sample data = simulate(8);
  ExactGP gp{Warp{Network{.widths = {2}}, RBF{}} + Periodic{.period = 2.0}, LinearMean{}, Gaussian{}};
  gp.condition(data.x, Observed{data.y, Matrix(0.01 * data.y.cwiseAbs())});
  gp.remove(0);
  return gp;
}

auto stopped_deep() {
  const Sample data = simulate(12);
  DeepGP deep{RBF{}, ConstantMean{}, Gaussian{}, {.inducing = 3}};
  deep.fit(data.x, data.y, until(3, {.steps = 4, .batch = 6, .restarts = 1}));
  return deep;
}

TEST_CASE("a truncated or damaged model file is refused") {
  const auto gp = updated_exact();
  const std::string whole = saved(gp);
  CHECK_THROWS_WITH(loaded(gp, whole.substr(0, whole.size() / 2)), mentions("truncated"));
  std::string damaged = whole;
  damaged[damaged.find("NUMPY") + 130] ^= 1;
  CHECK_THROWS_WITH(loaded(gp, damaged), mentions("corrupt"));
}

TEST_CASE("a newer, foreign or mismatched file is refused, and the error says which") {
  const auto gp = updated_exact();
  const auto deep = stopped_deep();
  const Archive exact_file = detail::archive_of(gp, {});
  const Archive deep_file = detail::archive_of(deep, {});
  CHECK_THAT(refusal(gp, with(exact_file, "format_version", 2)), mentions("version 2, which is newer"));
  CHECK_THAT(refusal(gp, Archive()), mentions("not a gpstack model file"));
  CHECK_THAT(refusal(gp, deep_file), mentions("its model is 'deep', but the receiving one is 'exact'"));
  CHECK_THAT(refusal(deep, exact_file), mentions("its model is 'exact'"));
  CHECK_THAT(refusal(LatentGP{RBF{}, ConstantMean{}, Gaussian{}}, deep_file), mentions("its model is 'deep'"));
  CHECK_THAT(refusal(DeepGP{Matern52{}, ConstantMean{}, Gaussian{}}, deep_file), mentions("layers.0.kernel is 'rbf'"));
  CHECK_THAT(refusal(DeepGP{RBF{}, ZeroMean{}, Gaussian{}}, deep_file), mentions("its mean is 'constant'"));
  CHECK_THAT(refusal(DeepGP{RBF{}, ConstantMean{}, Poisson{}}, deep_file), mentions("its likelihood is 'gaussian'"));
  CHECK_THAT(refusal(DeepGP{std::vector<Layer<RBF>>(3), ConstantMean{}, Gaussian{}}, deep_file),
             mentions("depth is 2"));
  CHECK_THAT(refusal(gp, with(exact_file, "kernel.1.orign", 0)), mentions("'kernel.1.orign' is no part"));
  CHECK_THAT(refusal(gp, with(exact_file, "kernel.1.period", -1)), mentions("kernel.1.period is -1"));
  CHECK_THAT(refusal(gp, with(exact_file, "factor.lower", Matrix::Zero(28, 1))), mentions("on the diagonal"));
  CHECK_THAT(refusal(deep, with(deep_file, "layers.0.options.skip", "long")), mentions("fixed, learned or none"));
  CHECK_THAT(refusal(deep, with(deep_file, "layers.1.q_root", Matrix::Ones(3, 3))), mentions("lower triangular"));
}

TEST_CASE("a file cannot change how many values a formula reads") {
  const Sample data = simulate(8);
  const FunctionMean line{[](const auto& x, const auto& p) { return p(0) + p(1) * x(0); }, {Parameter{1.0, 2.0}}};
  ExactGP gp{RBF{}, line, Gaussian{}};
  gp.condition(data.x, data.y);
  const Archive file = detail::archive_of(gp, {});
  CHECK(refusal(gp, file).empty());
  CHECK_THAT(refusal(gp, with(with(file, "mean.0", 1), "given.mean.0", 1)), mentions("must be 2 x 1"));
}

TEST_CASE("absurd claims are refused before they are acted on") {
  const auto deep = stopped_deep();
  const Archive file = detail::archive_of(deep, {});
  CHECK_THAT(refusal(deep, with(file, "draws", 1'000'000'000)), mentions("from 1 to 100000"));
  CHECK_THAT(refusal(deep, with(file, "checkpoint.schedule.step", -1)), mentions("checkpoint.schedule.step"));
  CHECK_THAT(refusal(deep, with(file, "layers.0.q_mean", Matrix::Zero(3, 10000))), mentions("wrong shape"));
  Archive tower = file;
  for (int l = 2; l < 101; ++l) {
    tower.put(detail::text("layers.", l, ".kernel"), "rbf");
  }
  CHECK_THAT(refusal(deep, tower), mentions("depth is 101"));
  const Archive wider = with(file, "checkpoint.best.layers.1.q_mean", Matrix::Zero(3, 2));
  CHECK_THAT(refusal(deep, wider), mentions("checkpoint.best.layers.1.q_root"));

  const auto gp = updated_exact();
  Archive many = without(detail::archive_of(gp, {}), "data.known_noise");
  many.put("data.x", Matrix::Zero(20000, 2));
  many.put("data.y", Matrix::Zero(20000, 1));
  set_memory_limit(100'000'000);
  const std::string message = refusal(gp, many);
  set_memory_limit(0);
  CHECK_THAT(message, mentions("too large: an exact GP on 20000 rows"));
}

TEST_CASE("no array may be misshapen or not a number, and no parameter may be missing") {
  const auto try_each = [](const auto& model) {
    const Archive file = detail::archive_of(model, {});
    REQUIRE(refusal(model, file).empty());
    for (const std::string& name : file.names()) {
      CAPTURE(name);
      if (file.contains("rules." + name)) CHECK_THAT(refusal(model, without(file, name)), mentions("missing"));
      // Its length is free, and a new fit checks the starts as it does a user's.
      const bool any_shape = name == "checkpoint.history" || name.find("given.") != std::string::npos;
      Matrix values = Matrix::Ones(1, 1);
      if (message_of([&] { file.string(name); }).empty()) {
        CHECK(!refusal(model, with(file, name, "other")).empty());
      } else {
        values = file.matrix(name);
      }
      if (!any_shape) {
        CHECK(!refusal(model, with(file, name, Matrix(values.replicate(7, 1)))).empty());
        CHECK(!refusal(model, with(file, name, Matrix(values.replicate(1, 7)))).empty());
        CHECK(!refusal(model, with(file, name, Matrix(0, 1))).empty());
      }
      values(0) = std::numeric_limits<double>::quiet_NaN();
      if (name != "checkpoint.best_score") CHECK_THAT(refusal(model, with(file, name, values)), mentions(name));
    }
  };
  try_each(updated_exact());
  try_each(stopped_deep());
}

}  // namespace gpstack::test::files
