#include <algorithm>
#include <cmath>
#include <fstream>

#include "model/contents.hpp"
#include "support/check.hpp"

namespace fewfit {
namespace {

constexpr double kUnseen = -1;

template <class Named>
Index position_of(const std::vector<Named>& list, std::string_view name, const char* noun) {
  const auto found =
      std::find_if(list.begin(), list.end(), [&](const Named& each) { return each.name == name; });
  require(found != list.end(), "the model has no ", noun, " named \"", name, "\"");
  return found - list.begin();
}

// A column of flags may have been written either way in training.
std::string_view other_spelling(std::string_view flag) {
  if (flag == "True" || flag == "False") return flag == "True" ? "1" : "0";
  return flag == "1" ? "True" : flag == "0" ? "False" : flag;
}

bool holds_flags(const std::vector<std::string>& categories) {
  return std::all_of(categories.begin(), categories.end(),
                     [](std::string_view name) { return other_spelling(name) != name; });
}

void require_static(const Model& model) {
  require(model.states().empty(), "this ", model.kind(), " is dynamic; run it in a Stepper");
}

}  // namespace

Model Model::parse(std::string_view json) {
  require(json.size() <= kMaxModelBytes, "it is larger than a model file may be (", kMaxModelBytes,
          " bytes)");
  return Model(std::make_shared<Contents>(read_model(json)));
}

Model Model::load(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text, piece(std::size_t{1} << 16, '\0');
  while (file && text.size() <= kMaxModelBytes) {
    text.append(piece, 0, file.read(piece.data(), static_cast<Index>(piece.size())).gcount());
  }
  try {
    require(file || file.eof(), "it cannot be read");
    return parse(text);
  } catch (const std::invalid_argument& error) {
    refuse("cannot load ", path, ": ", error.what());
  }
}

const std::string& Model::kind() const { return contents_->kind; }
const std::string& Model::description() const { return contents_->description; }
const std::vector<Model::Input>& Model::inputs() const { return contents_->inputs; }
const std::vector<Model::Output>& Model::outputs() const { return contents_->outputs; }
const std::vector<Cell>& Model::labels() const { return contents_->labels; }
const std::vector<Model::State>& Model::states() const { return contents_->states; }

Index Model::input(std::string_view name) const { return position_of(inputs(), name, "input"); }
Index Model::output(std::string_view name) const { return position_of(outputs(), name, "output"); }
Index Model::state(std::string_view name) const { return position_of(states(), name, "state"); }

double Model::code(Index input, std::string_view category) const {
  require(input >= 0 && input < static_cast<Index>(inputs().size()), "there is no input ", input);
  const auto& codes = contents_->codes[input];
  auto found = codes.find(category);
  if (found == codes.end() && holds_flags(inputs()[input].categories)) {
    found = codes.find(other_spelling(category));
  }
  return found == codes.end() ? kUnseen : static_cast<double>(found->second);
}

std::vector<double> Model::encode(const Row& row) const {
  std::vector<double> codes;
  for (const Input& input : inputs()) {
    const auto found = row.find(input.name);
    require(found != row.end(), "the row lacks the column \"", input.name, "\"");
    const auto& [number, text] = found->second;
    if (input.kind == Input::Kind::category && (text || !std::isnan(number))) {
      codes.push_back(code(static_cast<Index>(codes.size()), text ? *text : category_name(number)));
      continue;
    }
    require(!text, "the column \"", input.name, "\" takes ",
            input.kind == Input::Kind::date ? "days since 1970" : "numbers", ", not text");
    require(!std::isinf(number), "the column \"", input.name, "\" holds infinity");
    codes.push_back(number);
  }
  return codes;
}

Row Model::predict(const Row& row) const {
  require_static(*this);
  return Stepper(*this).step(row);
}

std::vector<double> Model::predict(MatrixView<double> codes, const Execution& execution) const {
  require_static(*this);
  return contents_->evaluator.values(codes, {}, execution);
}

}  // namespace fewfit
