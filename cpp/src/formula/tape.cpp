#include "formula/tape.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <optional>

#include "support/check.hpp"

namespace fewfit::formula {
namespace {

using Slot = std::int32_t;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
// Up to here repeated products are as accurate as pow, and much quicker.
constexpr double kMaxMultipliedPower = 8;

// Categories with their results. The first result given for a category counts.
using Entries = std::map<Index, double>;

// A table is worth its memory if it replaces several tests and is not mostly empty.
bool suits_table(const Entries& entries) {
  return entries.size() > 2 &&
         entries.rbegin()->first < 16 * static_cast<Index>(entries.size() + 4);
}

std::vector<bool> needed_nodes(const Formula& formula) {
  std::vector<bool> needed(formula.nodes.size());
  for (const Index output : formula.outputs) needed[output] = true;
  for (auto i = static_cast<Index>(needed.size()); i-- > 0;) {
    if (!needed[i]) continue;
    for (const Index argument : formula.nodes[i].arguments) needed[argument] = true;
  }
  return needed;
}

// Numbers turn up while results are being written, so until the end number k has the slot −1 − k.
class Compiler {
 public:
  explicit Compiler(const Formula& formula) : formula_(formula), slots_(formula.nodes.size()) {
    tape_.inputs = formula.inputs;
    tape_.parameters = formula.parameters;
  }

  Tape compile() && {
    const std::vector<bool> needed = needed_nodes(formula_);
    std::vector<Index>& read = tape_.inputs_read;
    for (std::size_t i = 0; i < needed.size(); ++i) {
      if (needed[i] && formula_.nodes[i].op == Op::input) read.push_back(formula_.nodes[i].index);
    }
    std::sort(read.begin(), read.end());
    read.erase(std::unique(read.begin(), read.end()), read.end());
    // A category test is written only once something reads it: most end up inside tables.
    for (std::size_t i = 0; i < needed.size(); ++i) {
      const Node& node = formula_.nodes[i];
      if (needed[i]) slot_of(node.op == Op::one_of ? node.arguments[0] : static_cast<Index>(i));
    }
    for (const Index output : formula_.outputs) tape_.output_slots.push_back(slot_of(output));

    for (Index& slot : tape_.output_slots) slot = placed(slot);
    for (kernels::Instruction& instruction : tape_.list) {
      instruction.a = placed(instruction.a);
      if (instruction.op == Op::one_of) continue;
      instruction.b = placed(instruction.b);
      instruction.c = placed(instruction.c);
    }
    return std::move(tape_);
  }

 private:
  Slot placed(Index slot) const {
    if (slot < 0) return tape_.first_number() - 1 - slot;
    return slot < tape_.first_number() ? slot : slot + tape_.numbers.size();
  }

  Slot slot_of(Index position) {
    std::optional<Slot>& slot = slots_[position];
    if (!slot) slot = write(formula_.nodes[position]);
    return *slot;
  }

  Slot number(double value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    const auto [at, is_new] = number_slots_.emplace(bits, -1 - Index(tape_.numbers.size()));
    if (is_new) tape_.numbers.push_back(value);
    return at->second;
  }

  Slot emit(Op op, Slot a, Slot b, Slot c) {
    tape_.list.push_back({op, a, b, c});
    return tape_.first_number() + tape_.list.size() - 1;
  }
  Slot emit(Op op, Slot a, Slot b) { return emit(op, a, b, b); }
  Slot emit(Op op, Slot a) { return emit(op, a, a); }

  Slot fold(Op op, const Node& node) {
    Slot result = slot_of(node.arguments[0]);
    for (std::size_t k = 1; k < node.arguments.size(); ++k) {
      result = emit(op, result, slot_of(node.arguments[k]));
    }
    return result;
  }

  Slot write(const Node& node) {
    switch (node.op) {
      case Op::number:
        return number(node.value);
      case Op::input:
        return tape_.input_slot(node.index);
      case Op::parameter:
        return tape_.first_parameter() + node.index;
      case Op::cases:
        return cases(node.arguments);
      case Op::all:
        return fold(Op::min, node);
      case Op::any:
        return fold(Op::max, node);
      case Op::power:
        return power(slot_of(node.arguments[0]), node.arguments[1]);
      default:
        break;
    }
    const Slot a = slot_of(node.arguments[0]);
    switch (node.op) {
      case Op::greater:
        return emit(Op::less, slot_of(node.arguments[1]), a);
      case Op::greater_equal:
        return emit(Op::less_equal, slot_of(node.arguments[1]), a);
      case Op::indicator:
        return a;
      case Op::negation:
        return negation(a);
      case Op::missing:
        return negation(emit(Op::equal, a, a));
      case Op::one_of:
        return one_of(a, node.categories);
      case Op::soft: {
        const Slot quarter_square = emit(Op::multiply, emit(Op::multiply, a, a), number(0.25));
        return emit(Op::divide, a, emit(Op::sqrt, emit(Op::add, quarter_square, number(1))));
      }
      case Op::clamp: {
        const Slot raised = emit(Op::max, a, slot_of(node.arguments[1]));
        return emit(Op::min, raised, slot_of(node.arguments[2]));
      }
      default:
        return node.op < Op::abs ? fold(node.op, node) : emit(node.op, a);
    }
  }

  Slot negation(Slot condition) { return emit(Op::equal, condition, number(0)); }

  Slot power(Slot base, Index exponent) {
    const Node& node = formula_.nodes[exponent];
    const double size = node.op == Op::number ? std::abs(node.value) : kNan;
    const bool whole = size >= 1 && size <= kMaxMultipliedPower && size == std::floor(size);
    if (!whole && size != 0.5) return emit(Op::power, base, slot_of(exponent));
    const Slot result = whole ? multiplied(base, static_cast<int>(size)) : emit(Op::sqrt, base);
    return node.value > 0 ? result : emit(Op::divide, number(1), result);
  }

  Slot multiplied(Slot base, int times) {
    if (times == 1) return base;
    const Slot half = multiplied(base, times / 2);
    const Slot square = emit(Op::multiply, half, half);
    return times % 2 == 0 ? square : emit(Op::multiply, square, base);
  }

  Slot look_up(Slot code, const Entries& entries) {
    const auto start = static_cast<Index>(tape_.tables.size());
    const Index size = entries.rbegin()->first + 1;
    require(start + size <= std::numeric_limits<Slot>::max(),
            "the formula has too many categories");
    tape_.tables.resize(start + size, kNan);
    for (const auto& [category, result] : entries) tape_.tables[start + category] = result;
    return emit(Op::one_of, code, start, size);
  }

  Slot one_of(Slot code, const std::vector<Index>& categories) {
    Entries entries;
    for (const Index category : categories) entries.emplace(category, 1);
    if (suits_table(entries)) return emit(Op::equal, look_up(code, entries), number(1));
    std::optional<Slot> any;
    for (const Index category : categories) {
      const Slot test = emit(Op::equal, code, number(category));
      any = any ? emit(Op::max, *any, test) : test;
    }
    return any ? *any : number(0);
  }

  // The code that a branch tests, if it gives a plain number for some categories.
  std::optional<Slot> tabled_code(const Index* branch) {
    const Node &test = formula_.nodes[branch[0]], &result = formula_.nodes[branch[1]];
    if (test.op != Op::one_of || result.op != Op::number || std::isnan(result.value)) return {};
    return slot_of(test.arguments[0]);
  }

  // From the last branch to the first. A run of branches on one column's categories is one table,
  // so its cost does not grow with their number.
  Slot cases(const std::vector<Index>& arguments) {
    Slot result = slot_of(arguments.back());
    for (auto end = static_cast<Index>(arguments.size()) - 1; end > 0;) {
      Index start = end - 2;
      Entries entries;
      const std::optional<Slot> code = tabled_code(&arguments[start]);
      while (code && start > 0 && tabled_code(&arguments[start - 2]) == code) start -= 2;
      for (Index k = start; code && k < end; k += 2) {
        for (const Index category : formula_.nodes[arguments[k]].categories) {
          entries.emplace(category, formula_.nodes[arguments[k + 1]].value);
        }
      }
      if (code && suits_table(entries)) {
        const Slot found = look_up(*code, entries);
        result = emit(Op::cases, emit(Op::equal, found, found), found, result);
        end = start;
      }
      for (; end > start; end -= 2) {
        const Slot condition = slot_of(arguments[end - 2]);
        result = emit(Op::cases, condition, slot_of(arguments[end - 1]), result);
      }
    }
    return result;
  }

  const Formula& formula_;
  Tape tape_;
  std::vector<std::optional<Slot>> slots_;
  std::map<std::uint64_t, Slot> number_slots_;
};

}  // namespace

Tape compile(const Formula& formula) {
  check(formula);
  return Compiler(formula).compile();
}

}  // namespace fewfit::formula
