// From the JSON of a model file to a formula.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "model/contents.hpp"
#include "support/check.hpp"

namespace fewfit {
namespace {

using formula::Op;
using nlohmann::json;

constexpr Index kVersion = 2;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A value with its place in the document, which any complaint about it names.
class Field {
 public:
  Field(const json& value, std::string place) : value_(&value), place_(std::move(place)) {}

  template <class... Parts>
  void expect(bool condition, const Parts&... parts) const {
    require(condition, place_.empty() ? "it" : place_, " ", parts...);
  }

  bool has(const char* key) const { return value_->contains(key) && !(*value_)[key].is_null(); }

  Field operator[](const char* key) const {
    expect(has(key), "lacks the field ", key);
    return {(*value_)[key], place_ + (place_.empty() ? "" : ".") + key};
  }

  std::vector<Field> items() const {
    expect(value_->is_array(), "should be a list");
    std::vector<Field> found;
    for (const json& item : *value_) {
      found.emplace_back(item, place_ + "[" + std::to_string(found.size()) + "]");
    }
    return found;
  }

  std::pair<Field, Field> pair() const {
    const std::vector<Field> both = items();
    expect(both.size() == 2, "should be a pair");
    return {both[0], both[1]};
  }

  const std::string& text() const {
    expect(value_->is_string(), "should be text");
    return value_->get_ref<const std::string&>();
  }

  double number() const {
    if (has("$float")) {
      const std::string& name = (*this)["$float"].text();
      expect(name == "inf" || name == "-inf" || name == "nan", "should be a number");
      return name == "nan" ? kNan : name == "inf" ? kInfinity : -kInfinity;
    }
    expect(value_->is_number() || value_->is_boolean(), "should be a number");
    return value_->is_boolean() ? double{value_->get<bool>() ? 1.0 : 0.0} : value_->get<double>();
  }

  double finite() const {
    expect(std::isfinite(number()), "is not finite");
    return number();
  }

  Cell cell() const { return value_->is_string() ? Cell(text()) : Cell(number()); }

  Index position(std::size_t count, const char* noun) const {
    expect(value_->is_number_unsigned(), "should be the position of ", noun);
    const auto index = value_->get<std::uint64_t>();
    expect(index < count, "is ", index, ", which is not ", noun, " that comes before it");
    return static_cast<Index>(index);
  }

 private:
  const json* value_;
  std::string place_;
};

class ProgramReader {
 public:
  explicit ProgramReader(Model::Contents& model) : model_(model) {}

  void read(const Field& program) {
    for (const Field& input : program["inputs"].items()) read_input(input["column"]);
    for (const Field& node : program["nodes"].items()) nodes_.push_back(read_node(node));
    formula_.inputs = static_cast<Index>(model_.inputs.size() + model_.states.size());
    for (const Field& output : program["outputs"].items()) {
      const Read body = computed(output["body"]);
      model_.outputs.push_back({output["key"].text(), body.is_label});
      formula_.outputs.push_back(body.position);
    }
    // A state with no update keeps its value.
    std::vector<Index> next = state_nodes_;
    for (const Field& update : program["updates"].items()) {
      const auto [target, value] = update.pair();
      const Index state = referred(target).state;
      target.expect(state >= 0, "should be a state");
      next[state] = operand(value);
    }
    formula_.outputs.insert(formula_.outputs.end(), next.begin(), next.end());
    model_.evaluator = formula::Evaluator(formula_);
  }

 private:
  // What a node of the file became.
  struct Read {
    Index position = 0;
    bool is_label = false;
    // Symbols serve printouts, and have no value.
    bool is_symbolic = false;
    Index state = -1;
  };

  void read_input(const Field& column) {
    using Kind = Model::Input::Kind;
    const std::string& kind = column["kind"].text();
    column.expect(kind == "number" || kind == "date" || kind == "category", "is of the kind ", kind,
                  ", which no model reads");
    Model::Input input{column["name"].text(), kind == "date" ? Kind::date : Kind::number, {}};
    if (kind == "category") input.kind = Kind::category;
    auto& codes = model_.codes.emplace_back();
    for (const Field& category : column["categories"].items()) {
      category.expect(codes.emplace(category.text(), codes.size()).second, "is listed twice");
      input.categories.push_back(category.text());
    }
    model_.inputs.push_back(std::move(input));
  }

  Read referred(const Field& field) const {
    return nodes_[field.position(nodes_.size(), "a node")];
  }

  Read computed(const Field& field) const {
    const Read found = referred(field);
    field.expect(!found.is_symbolic, "reads a symbol that has no value");
    return found;
  }

  Index operand(const Field& field) const {
    field.expect(!computed(field).is_label, "computes with a label");
    return computed(field).position;
  }

  Read read_node(const Field& node) {
    const std::string& kind = node["kind"].text();
    if (kind == "number" || kind == "truth") return {formula_.number(node["value"].finite())};
    if (kind == "pi") return {formula_.number(3.141592653589793)};
    if (kind == "parameter" || kind == "derivative") return {formula_.number(kNan), false, true};
    if (kind == "label") return read_label(node["value"].cell());
    if (kind == "state") return read_state(node);
    if (kind == "call") return read_call(node);
    if (kind == "cases") return read_cases(node);
    if (kind == "step") {
      Read body = referred(node["body"]);
      body.state = -1;
      return body;
    }
    node.expect(kind == "value" || kind == "missing" || kind == "one_of" || kind == "within",
                "is of an unknown kind, \"", kind, "\"");
    return {read_column(kind, node)};
  }

  Read read_label(Cell label) {
    const auto key = std::make_pair(label.text, label.text ? "" : json(label.number).dump());
    const auto [at, is_new] = labels_.emplace(key, labels_.size());
    if (is_new) model_.labels.push_back(std::move(label));
    return {formula_.number(at->second), true};
  }

  Read read_state(const Field& node) {
    const auto state = static_cast<Index>(model_.states.size());
    model_.states.push_back({node["name"].text(), node["initial"].number()});
    state_nodes_.push_back(formula_.input(static_cast<Index>(model_.inputs.size()) + state));
    return {state_nodes_.back(), false, false, state};
  }

  Read read_call(const Field& node) {
    const Op op = formula::op_named(node["op"].text());
    node.expect(op > Op::parameter && op != Op::cases && op != Op::one_of, "calls no function");
    return combined(op, node["arguments"].items(), [](std::size_t) { return false; });
  }

  Read read_cases(const Field& node) {
    std::vector<Field> parts;
    for (const Field& branch : node["branches"].items()) {
      const auto [condition, result] = branch.pair();
      parts.insert(parts.end(), {condition, result});
    }
    parts.push_back(node["default"]);
    const bool is_label = referred(parts.back()).is_label;
    Read made = combined(Op::cases, parts, [&](std::size_t k) {
      return is_label && (k % 2 == 1 || k + 1 == parts.size());
    });
    made.is_label = is_label;
    return made;
  }

  template <class IsLabel>
  Read combined(Op op, const std::vector<Field>& parts, const IsLabel& is_label) {
    std::vector<Index> arguments;
    bool is_symbolic = false;
    for (const Field& part : parts) {
      const Read found = referred(part);
      part.expect(found.is_label == is_label(arguments.size()), "mixes numbers and labels");
      is_symbolic = is_symbolic || found.is_symbolic;
      arguments.push_back(found.position);
    }
    return {formula_.call(op, std::move(arguments)), false, is_symbolic};
  }

  Index read_column(const std::string& kind, const Field& node) {
    const Index input = node["input"].position(model_.inputs.size(), "an input");
    const Index x = formula_.input(input);
    if (kind == "missing") return formula_.call(Op::missing, {x});
    if (kind == "value") {
      if (!node.has("fill")) return x;
      const Index fill = formula_.number(node["fill"].finite());
      return formula_.call(Op::cases, {formula_.call(Op::missing, {x}), fill, x});
    }
    if (kind == "within") {
      const bool left = node["closed"].text() == "left";
      const Index low = formula_.number(node["low"].number());
      const Index high = formula_.number(node["high"].number());
      return formula_.call(Op::all, {formula_.call(left ? Op::less_equal : Op::less, {low, x}),
                                     formula_.call(left ? Op::less : Op::less_equal, {x, high})});
    }
    formula::Node test{Op::one_of, {x}, 0, 0, {}};
    for (const Field& category : node["categories"].items()) {
      const auto found = model_.codes[input].find(category.text());
      category.expect(found != model_.codes[input].end(), "is a category that its column lacks");
      test.categories.push_back(found->second);
    }
    return formula_.append(std::move(test));
  }

  Model::Contents& model_;
  formula::Formula formula_;
  std::vector<Read> nodes_;
  std::vector<Index> state_nodes_;
  std::map<std::pair<std::optional<std::string>, std::string>, Index> labels_;
};

}  // namespace

Model::Contents read_model(std::string_view text) {
  json document;
  try {
    document = json::parse(text);
  } catch (const json::exception& error) {
    refuse("it is cut short or not JSON (", std::string_view(error.what()).substr(0, 200), ")");
  }
  const Field file(document, "");
  require(file.has("format") && document["format"] == "fewfit", "it is not a fewfit model file");
  const double version = file["version"].number();
  require(version != 1, "it has format version 1, which holds no program; ",
          "load it in Python and save it again");
  require(version == kVersion, "it has format version ", version,
          ", and this fewfit reads version ", kVersion, "; a newer file needs a newer fewfit");
  Model::Contents model;
  model.kind = file["kind"].text();
  model.description = file["description"].text();
  require(file.has("program"), "this ", model.kind, " was saved with no program");
  ProgramReader(model).read(file["program"]);
  return model;
}

std::string category_name(double number) {
  const bool whole = number == std::floor(number) && std::abs(number) < 0x1p63;
  return whole ? std::to_string(static_cast<long long>(number)) : json(number).dump();
}

}  // namespace fewfit
