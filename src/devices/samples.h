// The devices' state during a run (record/devices.h), and what it says of a failure.
#pragma once

#include "base/error.h"
#include "base/input.h"
#include "devices/views.h"

namespace sonde::devices {

// Appends a row for each device. Past `limit` bytes, older samples are thinned out. Throws Error.
void append_samples(const std::string& path, const Devices& devices, size_t limit = 8 << 20);

struct Symptom {
  // A grave one can by itself make a job fail.
  bool is_grave = false;
  std::string host;
  std::string text;
  std::string advice;
};

// Throws Error.
std::vector<Symptom> find_symptoms(Input& samples);

// Of all nodes in a run folder, the grave ones first.
std::vector<Symptom> find_symptoms(const std::string& folder, Warnings& warnings);

}  // namespace sonde::devices
