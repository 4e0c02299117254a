// Models that are chosen at run time, from the lists of built-in parts.
#include "io/support.hpp"

namespace gpstack::test::files {

TEST_CASE("every built-in part has a name that makes a model, and a file that load_model opens") {
  std::vector<ModelRecipe> recipes;
#define GPSTACK_ADD_KERNEL(K) recipes.push_back({.kernel = K().describe()});
#define GPSTACK_ADD_MEAN(M) recipes.push_back({.mean = M::describe()});
#define GPSTACK_ADD_LIKELIHOOD(L) recipes.push_back({.model = "deep", .likelihood = L::describe()});
  GPSTACK_FOR_EACH_KERNEL(GPSTACK_ADD_KERNEL)
  GPSTACK_FOR_EACH_MEAN(GPSTACK_ADD_MEAN)
  GPSTACK_FOR_EACH_LIKELIHOOD(GPSTACK_ADD_LIKELIHOOD)
  // Small whole numbers suit them all.
  const Sample data = simulate(20);
  const Matrix x = data.labels(5);
  for (const ModelRecipe& recipe : recipes) {
    CAPTURE(recipe.kernel, recipe.mean, recipe.likelihood);
    AnyModel gp = make_model(recipe);
    gp.fit(x, data.labels(2), {.steps = 2});
    std::istringstream header(saved(gp));
    const FileInfo info = describe_file(header);
    CHECK(info.kernels.front() == recipe.kernel);
    CHECK(info.mean == recipe.mean);
    CHECK(info.likelihood == recipe.likelihood);
    std::istringstream in(saved(gp));
    CHECK(same_bits(load_model(in).predict(x).variance, gp.predict(x).variance));
  }
}

TEST_CASE("a recipe gives the typed model") {
  const Sample data = simulate(20);
  AnyModel any = make_model<float>({"deep", "matern32", "linear", "softmax", {.depth = 3, .inducing = 4}, 5});
  DeepGP<Matern32, LinearMean, Softmax, float> typed{{}, {}, {.classes = 5}, {.depth = 3, .inducing = 4}};
  any.fit(data.x, data.labels(3), {.steps = 2});
  typed.fit(data.x, data.labels(3), {.steps = 2});
  CHECK((saved(any) == saved(typed)));
}

TEST_CASE("a mistake in a recipe is named, with the choices") {
  CHECK_THROWS_WITH(make_model({.model = "shallow"}), mentions("shallow") && mentions("exact"));
  CHECK_THROWS_WITH(make_model({.mean = "cubic"}), mentions("cubic") && mentions("zero, constant, linear"));
  CHECK_THROWS_WITH(make_model({.likelihood = "gamma"}), mentions("gamma") && mentions("poisson"));
  CHECK_THROWS_WITH(make_model({.likelihood = "softmax"}), mentions("depth 1"));
}

struct OwnKernel : RBF {
  static std::string describe() { return "own"; }
};

TEST_CASE("load_model says what to do with a file whose parts are not built in") {
  const Sample data = simulate(10);
  ExactGP gp{OwnKernel{}, ZeroMean{}, Gaussian{}};
  gp.condition(data.x, data.y);
  std::istringstream in(saved(gp));
  CHECK_THROWS_WITH(load_model(in), mentions("own") && mentions("call load"));
}

}  // namespace gpstack::test::files
