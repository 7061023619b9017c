// `sonde view`. Both of these print the page's URL, and go on until a signal ends them.
#pragma once

#include "serve/open_run.h"

namespace sonde::serve {

struct ViewOptions {
  std::vector<std::string> paths;
  std::vector<std::string> command;
  ReadOptions reading;
  trace::Period period;
  int port = 0;  // Any that is free.
  bool opens_browser = true;
  bool ends_with_input = false;
};

void serve(const ViewOptions& options);

struct Remote {
  std::string host;
  std::string program = "sonde";
  std::string ssh_config;
  std::vector<std::string> arguments;  // For its `sonde view`.
};

// Runs the server on another machine, and forwards its port.
void serve_remotely(const Remote& remote, const ViewOptions& options);

void announce(int port, std::string_view token, bool opens_browser);

}  // namespace sonde::serve
