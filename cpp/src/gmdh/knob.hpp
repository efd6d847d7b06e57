#pragma once
#include <cstdlib>
#include <cstdio>
inline double knob_value(const char* name, double value) { const char* s = std::getenv(name); return s ? std::atof(s) : value; }
#define KNOB(name, value) ([] { static const double v = knob_value("K_" #name, value); return v; }())
