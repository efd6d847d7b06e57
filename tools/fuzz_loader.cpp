// A libFuzzer target for fewfit::Model; tools/fuzz_loader.sh builds and runs it. The loader may
// refuse with std::invalid_argument. A model that loads must also be safe to use.
#include <algorithm>
#include <cstdint>
#include <fewfit/model.hpp>
#include <nlohmann/json.hpp>
#include <random>

using nlohmann::json;

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const auto model = fewfit::Model::parse({reinterpret_cast<const char*>(data), size});
  fewfit::Stepper stepper(model);
  for (const fewfit::Cell& cell : {fewfit::Cell(), fewfit::Cell(1), fewfit::Cell(-1e300)}) {
    fewfit::Row row;
    for (const auto& input : model.inputs()) {
      row[input.name] = cell.number == 1 && !input.categories.empty() ? input.categories[0] : cell;
    }
    stepper.step(row);
    const std::vector<double> codes = model.encode(row);
    if (model.states().empty())
      model.predict(fewfit::row_major(codes.data(), 1, codes.size()), {1});
  }
  return 0;
} catch (const std::invalid_argument&) {
  return 0;
}

// Changed bytes seldom stay JSON, so most changes are made to the parsed document.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t max_size, unsigned seed) {
  static const json odd = json::parse(R"([0, 1, -1, 0.5, 8, 1e308, 4294967296, true, null, "", [],
    {}, {"$float": "nan"}, {"$float": "inf"}, "label", "state", "parameter", "pi", "within", "^",
    "min", "or", "not", "clamp", "soft", "floor", "missing", "erf", ">=", "date", "category"])");
  // Copying and printing a document recurse, so a deep one is only changed as bytes.
  constexpr std::size_t kDeepest = 32;
  std::mt19937 random(seed);
  json document = json::parse(data, data + size, nullptr, false);
  if (document.is_discarded() || random() % 8 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::vector<std::pair<json*, std::size_t>> places = {{&document, 0}};
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto [value, depth] = places[i];
    if (depth > kDeepest) return LLVMFuzzerMutate(data, size, max_size);
    if (!value->is_structured()) continue;
    for (json& part : *value) places.emplace_back(&part, depth + 1);
  }
  json& value = *places[random() % places.size()].first;
  const unsigned change = random() % 4;
  if (change == 0) {
    value = json(*places[random() % places.size()].first);
  } else if (change < 3 && value.is_number_unsigned()) {
    value = random() % (value.get<std::uint32_t>() + std::uint64_t{3});
  } else if (change == 1 && value.is_structured() && !value.empty()) {
    value.erase(std::next(value.begin(), random() % value.size()));
  } else if (change == 2 && value.is_array() && !value.empty()) {
    value.push_back(json(value[random() % value.size()]));
  } else {
    value = odd[random() % odd.size()];
  }
  const std::string text = document.dump().substr(0, max_size);
  return std::copy(text.begin(), text.end(), data) - data;
}
