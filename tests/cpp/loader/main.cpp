// Applies the model in a file to the rows on standard input, and prints its outputs. Each cell ends
// with a tab, text starts with an apostrophe, and the first line has the names. Further arguments
// are names of states, each with its starting value.
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <fewfit/model.hpp>
#include <future>
#include <iostream>
#include <sstream>

std::atomic<long> allocations{0};

void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

std::vector<std::string> cells_of(const std::string& line) {
  std::vector<std::string> cells;
  std::istringstream stream(line);
  for (std::string cell; std::getline(stream, cell, '\t');) cells.push_back(cell);
  return cells;
}

std::vector<fewfit::Row> read_rows() {
  std::string line;
  std::getline(std::cin, line);
  const std::vector<std::string> names = cells_of(line);
  std::vector<fewfit::Row> rows;
  while (std::getline(std::cin, line)) {
    fewfit::Row& row = rows.emplace_back();
    for (const std::string& cell : cells_of(line)) {
      const std::string& name = names[row.size()];
      row[name] = cell[0] == '\'' ? fewfit::Cell(cell.substr(1)) : fewfit::Cell(std::stod(cell));
    }
  }
  return rows;
}

void expect(bool condition, const char* fault) {
  if (!condition) throw std::logic_error(fault);
}

// Steps on codes must not allocate, and a table on another thread must give the same.
void check_the_quick_forms(const fewfit::Model& model, const std::vector<fewfit::Row>& rows) {
  std::vector<double> codes, stepped;
  for (const fewfit::Row& row : rows) {
    for (const double code : model.encode(row)) codes.push_back(code);
  }
  const auto table = fewfit::row_major(codes.data(), rows.size(), model.inputs().size());
  fewfit::Stepper stepper(model);
  stepped.reserve(2 * rows.size() * model.outputs().size());
  const long before = allocations;
  for (int run = 0; run < 2; ++run, stepper.reset()) {
    for (fewfit::Index i = 0; i < table.rows; ++i) {
      for (const double value : stepper.step(codes.data() + i * table.cols))
        stepped.push_back(value);
    }
  }
  expect(allocations == before, "a step allocated");
  std::vector<double> again(stepped.begin() + stepped.size() / 2, stepped.end());
  if (model.states().empty()) again = std::async([&] { return model.predict(table); }).get();
  for (std::size_t i = 0; i < again.size(); ++i) {
    expect(std::abs(again[i] - stepped[i]) <= 1e-10 * (1 + std::abs(again[i])), "the forms differ");
  }
}

int main(int count, char** arguments) try {
  const auto model = fewfit::Model::load(arguments[1]);
  const std::vector<fewfit::Row> rows = read_rows();
  check_the_quick_forms(model, rows);
  fewfit::Stepper stepper(model);
  for (int k = 2; k + 1 < count; k += 2) {
    stepper.states()[model.state(arguments[k])] = std::stod(arguments[k + 1]);
  }
  std::cout.precision(17);
  for (const auto& output : model.outputs()) std::cout << output.name << '\t';
  for (const fewfit::Row& row : rows) {
    fewfit::Row results = model.states().empty() ? model.predict(row) : stepper.step(row);
    std::cout << '\n';
    for (const auto& output : model.outputs()) {
      const fewfit::Cell& cell = results[output.name];
      (cell.text ? std::cout << *cell.text : std::cout << cell.number) << '\t';
    }
  }
} catch (const std::invalid_argument& error) {
  std::cerr << error.what();
  return 2;
}
