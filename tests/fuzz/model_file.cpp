// Any bytes are either refused with a FileError, or give a model that predicts, fits and saves without a fault.
//
// Checksums stop nearly all damage to a file's bytes. So an input that is no zip file is read as a list of edits to a
// valid archive, whose checksums are then right. tests/io/version_1 is a corpus of the other kind.
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "gpstack/io.hpp"
#include "gpstack/models/latent_gp.hpp"
#include "gpstack/runtime.hpp"

namespace {

using namespace gpstack;
using detail::Archive;

/// Zeros once it has run out.
struct Input {
  std::string_view rest{};

  std::uint64_t take(int bytes = 1) {
    std::uint64_t value = 0;
    for (; bytes > 0 && !rest.empty(); --bytes, rest.remove_prefix(1)) {
      value = value << 8U | static_cast<unsigned char>(rest.front());
    }
    return value;
  }
  Index below(Index limit) { return static_cast<Index>(take(limit > 256 ? 2 : 1) % detail::to_size(limit)); }
  double number() {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    constexpr std::array special{0.0, 1.0, -1.0, 2.0, 3.0, 0.5, 1e-300, 1e300, 1e99, 1e18, infinity, -infinity};
    const auto choice = detail::to_size(below(16));
    return choice < special.size() ? special[choice] : std::bit_cast<double>(take(8));
  }
};

std::string bytes_of(const Archive& archive) {
  std::ostringstream out;
  archive.write(out);
  return out.str();
}

Archive from_bytes(const std::string& bytes) {
  std::istringstream in(bytes);
  return Archive::read(in);
}

/// Changes the members' bytes, and seals them with new checksums.
Archive resealed(const Archive& archive, detail::FunctionRef<void(std::vector<detail::zip::Member>&)> change) {
  const std::string before = bytes_of(archive);
  std::vector<detail::zip::Member> members = detail::zip::read(before);
  change(members);
  std::string after;
  detail::zip::write(members, [&](std::string_view piece) { after += piece; });
  return from_bytes(after);
}

/// Repeats or drops rows and columns.
Matrix reshaped(const Matrix& old, Index rows, Index cols) {
  Matrix values = Matrix::Ones(rows, cols);
  for (Index i = 0; i < values.size() && old.size() > 0; ++i)
    values(i) = old(i % rows % old.rows(), i / rows % old.cols());
  return values;
}

void edit(Archive& archive, Input& input) {
  const std::vector<std::string> names = archive.names();
  const auto index = detail::to_size(input.below(std::ssize(names)));
  const std::string& name = names[index];
  std::string member;
  switch (input.below(7)) {
    case 0: {
      Matrix values = archive.matrix(name);
      if (values.size() > 0) values(input.below(values.size())) = input.number();
      return archive.put(name, values);
    }
    case 1: {
      const Index rows = input.below(14);
      return archive.put(name, reshaped(archive.matrix(name), rows, input.below(14)));
    }
    case 2:
      return archive.put(name, static_cast<std::int64_t>(input.take(input.below(2) == 0 ? 1 : 8)));
    case 3:
      return archive.put(name, std::array{"none", "learned", "float", "rbf", "latent"}[input.take() % 5]);
    case 4:
      return archive.put(name, archive.matrix(names[detail::to_size(input.below(std::ssize(names)))]));
    case 5:  // an array, or all whose names start alike
      member = name.substr(0, name.size() - detail::to_size(input.below(std::ssize(name))));
      archive = resealed(archive, [&](auto& all) {
        std::erase_if(all, [&](const detail::zip::Member& each) { return each.name.starts_with(member); });
      });
      return;
    default:
      archive = resealed(archive, [&](auto& all) {
        member = all[index].bytes;
        const auto position = detail::to_size(input.below(std::ssize(member)));
        member[position] = static_cast<char>(input.take());
        all[index].bytes = member;
      });
  }
}

struct Subject {
  Archive valid{};
  std::function<void(const Archive&)> attempt{};
};

/// `fit` takes the model and options. The valid file is of a stopped fit, which the loaded model resumes.
template <IsModel M, class Fit>
Subject subject(const M& blank, const Fit& fit) {
  const auto options = [](int steps) {
    return FitOptions{
        .steps = 6, .batch = 4, .restarts = 1, .progress = [steps](const Progress&) mutable { return --steps > 0; }};
  };
  M fitted = blank;
  fit(fitted, options(4));
  return {detail::archive_of(fitted, {{"note", "text"}}), [=](const Archive& archive) {
            M model = blank;
            try {
              detail::load_archive(model, archive);
            } catch (const FileError&) {
              if (model.is_ready()) std::abort();
              return;
            }
            detail::describe_archive(detail::archive_of(model, {}), {});
            try {
              model.predict(Matrix::Zero(2, model.inputs()));
              model.sample_f(Matrix::Ones(2, model.inputs()), {.count = 1});
              fit(model, options(3));
            } catch (const Error&) {  // absurd values may overflow, or not suit the data
              if (!model.is_ready()) std::abort();
            }
          }};
}

std::vector<Subject> make_subjects() {
  const Matrix x{{0, 0}, {1, 1}, {2, 2}, {3, 0}, {4, 1}, {5, 2}};
  const Matrix y{{0, 1, 2}, {1, 3, 1}, {1, 2, 0}, {0, 0, 4}, {1, 5, 3}, {0, 1, 1}};
  const auto on_targets = [x](const Matrix& targets) {
    return [x, targets](auto& model, const FitOptions& options) { model.fit(x, targets, options); };
  };
  const AnyKernel wide = parse_kernel(
      "on([0], periodic * rational_quadratic) * on([1], coregion(rank=1)) + linear + polynomial(degree=2) + "
      "spectral_mixture(components=2) + arc_cosine(order=1) + warp(network(widths=[2]), matern32) + white");
  return {
      subject(ExactGP{wide, LinearMean{}, Gaussian{}},
              [=](auto& gp, const FitOptions& options) {
                if (gp.is_ready()) gp.add(x.topRows(1), y.topLeftCorner(1, 2));
                gp.fit(x, y.leftCols(2), options);
                gp.remove(0);
              }),
      subject(ExactGP{RBF{}, ConstantMean{}, Bernoulli{}}, on_targets(y.col(0))),
      subject(DeepGP{wide, LinearMean{}, Gaussian{}, {.inducing = 3}}, on_targets(y.leftCols(2))),
      subject(DeepGP{RBF{}, ConstantMean{}, Softmax{}, {.inducing = 2, .skip = Skip::learned}}, on_targets(x.col(1))),
      subject(DeepGP<RBF, ConstantMean, Heteroscedastic, float>{{}, {}, {}, {.depth = 1, .inducing = 2}},
              on_targets(y.col(1))),
      subject(LatentGP{RBF{}, ConstantMean{}, Gaussian{}, {.inducing = 3}},
              [y](auto& latent, const FitOptions& options) { latent.fit(y, options); })};
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  set_memory_limit(64U << 20U);
  static const std::vector<Subject> subjects = make_subjects();
  Input input{{reinterpret_cast<const char*>(data), size}};
  const bool is_file = input.rest.starts_with("PK");
  const Subject& chosen = subjects[is_file ? size % subjects.size() : input.take() % subjects.size()];
  Archive archive;
  try {
    archive = is_file ? from_bytes(std::string(input.rest)) : chosen.valid;
    for (int edits = 0; !is_file && edits < 16 && !input.rest.empty() && !archive.names().empty(); ++edits) {
      edit(archive, input);
    }
    detail::describe_archive(archive, {});
  } catch (const FileError&) {
    return 0;
  }
  chosen.attempt(archive);
  return 0;
}
