// libFuzzer harness: any bytes give either a gpstack::Error or finite, aligned matrices.
//
//   clang++ -std=c++20 -O1 -fsanitize=fuzzer,address,undefined -I include -I examples tests/fuzz/csv.cpp
//       -I /usr/include/eigen3 examples/{support,unicode}/*.cpp -licui18n -licuuc -o fuzz_csv
//   ./fuzz_csv -max_total_time=600
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "gpstack/core/errors.hpp"
#include "support/encoding.hpp"
#include "support/writers.hpp"
#include "unicode/unicode.hpp"

namespace {

using namespace gpstack::examples;

void insist(bool holds) {
  if (!holds) std::abort();
}

template <class Call>
void allow_errors(const Call& call) {
  try {
    call();
  } catch (const gpstack::Error& error) {
    with_unicode({}, "UTF-8").decode(error.what(), "a message");  // This throws unless the message is valid UTF-8.
  }
}

void check(const Table& table, const Encoding& encoding, const Encoded& data) {
  insist(data.x.size() == encoding.features().size() && data.rows.size() + data.skipped.size() == table.rows());
  for (const auto* matrix : {&data.x, &data.y}) {
    for (const auto& column : *matrix) {
      insist(column.size() == data.rows.size() &&
             std::ranges::all_of(column, [](double v) { return std::isfinite(v); }));
    }
  }
  const Records written(predictions_csv(table, data, {{"mean", data.x.front()}}), ',');
  insist(written.open_quote().empty());
  for (std::size_t r = 0; r < written.size(); ++r) insist(written.width(r) == table.columns() + 1);
}

/// The bytes before a form feed are the training file, and those after it the file to predict.
void train_and_predict(std::string_view bytes, bool classes) {
  const std::size_t cut = std::min(bytes.find('\f'), bytes.size());
  const Table table = Table::parse(bytes.substr(0, cut), "train.csv", with_unicode());
  const Encoding encoding = Encoding::choose(table, {.classes = classes});
  try {  // What was chosen from a table must apply to it, before and after saving.
    const Encoded data = encoding.encode(table);
    check(table, encoding, data);
    const Encoded again = Encoding::from_text(encoding.to_text()).encode(table);
    insist(again.x == data.x && again.y == data.y);
  } catch (const gpstack::Error&) {
    std::abort();
  }
  const Table other = Table::parse(bytes.substr(std::min(cut + 1, bytes.size())), "new.csv",
                                   with_unicode({.likely_names = table.names()}));
  check(other, encoding, encoding.encode_inputs(other));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(data, data + size);
  allow_errors([&] { train_and_predict(bytes, size % 2 == 1); });
  allow_errors([&] { static_cast<void>(Encoding::from_text(bytes)); });
  return 0;
}
