#include "serve/server.h"

#include <httplib.h>
#include <sys/random.h>

#include "base/json.h"
#include "base/program.h"
#include "base/terminal.h"
#include "serve/assets.h"
#include "serve/pages/routes.h"
#include "serve/recorder.h"
#include "serve/settings.h"
#include "serve/timeline/routes.h"

namespace sonde::serve {
namespace {

using httplib::Request;
using httplib::Response;

std::string new_token() {
  std::array<uint8_t, 16> random = {};
  if (getrandom(random.data(), random.size(), 0) != std::ssize(random))
    fail_errno("the kernel", "give a random token");
  return to_hex(random);
}

// In a time that does not depend on where they differ.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  unsigned difference = text.size() < secret.size() ? 1 : 0;
  for (size_t i = 0; i < std::min(text.size(), secret.size()); ++i)
    difference |= text[i] ^ secret[i];
  return difference == 0;
}

// Another site's page can reach this port under its own name. The port differs behind a tunnel.
bool is_own_host(const std::string& host) {
  const std::string name = host.substr(0, host.find(':'));
  return name == "127.0.0.1" || name == "localhost";
}

// The URL has been printed, so a failure is only a warning.
void open_browser(const std::string& url) try {
  const std::string opener = find_program("xdg-open");
  if (opener.empty() || (environment("DISPLAY") + environment("WAYLAND_DISPLAY")).empty()) return;
  // All users can read a command line, so the token goes by way of a private file.
  const std::string page = cache_folder("open.html");
  make_directories(directory_of(page));
  write_atomically(page, fmt::format("<meta http-equiv=\"refresh\" content=\"0;url={}\">\n", url),
                   0600);
  start_program({opener, page}, {kNoStream, STDERR_FILENO, STDERR_FILENO});
} catch (const Error& error) {
  print_warning(fmt::format("{}; open the URL yourself", error.what()));
}

struct Outdated : std::runtime_error {
  Outdated() : runtime_error("the trace has been read again") {}
};

trace::Period period_of(const Query& query) {
  const trace::Period period{query.number("from", 0), query.number("to", trace::Period().to)};
  if (period.from < 0 || period.to <= period.from) fail("the range must end after its start");
  return period;
}

std::string settings_or_none() try { return dump(read_settings()); } catch (const Error&) {
  return "{}";
}

void take_stacks(OpenRun& run) {
  if (run.evidence()->verdict().state != verdict::State::running) fail("the job is not running");
  output_of({own_file("bin/sonde"), "stacks", "--", run.path()});
  run.look_for_changes(OpenRun::asked);
}

class Server {
 public:
  explicit Server(const ViewOptions& options)
      : options_(options), workspace_(options.reading), recorder_(options.command, workspace_) {
    guard();
    add_files();
    add_pages();
    add_timeline();
    add_actions();
  }

  void run() {
    const int port = options_.port == 0 ? http_.bind_to_any_port("127.0.0.1")
                     : http_.bind_to_port("127.0.0.1", options_.port) ? options_.port
                                                                      : -1;
    if (port < 0) fail_errno(fmt::format("port {}", options_.port), "listen");
    for (const std::string& path : options_.paths) workspace_.open(path, options_.period);
    announce(port, token_, options_.opens_browser);
    std::thread([this] { http_.listen_after_bind(); }).detach();
  }

  void stop() {
    recorder_.stop();
    recorder_.await_end();
  }

 private:
  using Answer = std::function<std::string(const Query&)>;

  void guard() {
    // Each open connection holds a thread.
    http_.new_task_queue = [] { return new httplib::ThreadPool(24); };
    // The library's default would let another process share the port.
    http_.set_socket_options([](int socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    http_.set_tcp_nodelay(true);
    http_.set_keep_alive_max_count(1000);
    http_.set_payload_max_length(size_t{64} << 10);
    http_.set_default_headers(
        {{"Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"},
         {"Referrer-Policy", "no-referrer"},
         {"X-Content-Type-Options", "nosniff"},
         {"Cache-Control", "no-store"}});
    http_.set_pre_routing_handler([this](const Request& request, Response& response) {
      if (is_own_host(request.get_header_value("Host")) && starts_with_secret(request.path, root_))
        return httplib::Server::HandlerResponse::Unhandled;
      response.status = 403;
      response.set_content("Use the whole URL that sonde view printed.\n", kText);
      return httplib::Server::HandlerResponse::Handled;
    });
  }

  static httplib::Server::Handler handler(Answer answer, const char* type) {
    return [answer = std::move(answer), type](const Request& request, Response& response) {
      try {
        Query query{request.params};
        query.values.emplace("body", request.body);
        response.set_content(answer(query), type);
      } catch (const std::exception& error) {
        response.status = dynamic_cast<const Outdated*>(&error) != nullptr ? 409 : 400;
        response.set_content(error.what(), kText);
      }
    };
  }

  void get(const char* name, Answer answer, const char* type = kJson) {
    http_.Get(root_ + name, handler(std::move(answer), type));
  }
  void post(const char* name, const std::function<void(const Query&)>& act) {
    http_.Post(root_ + name,
               handler([this, act](const Query& query) { return act(query), state(); }, kJson));
  }

  std::shared_ptr<OpenRun> run_of(const Query& query) const {
    return workspace_.find(query.number("run"));
  }

  // A page names the revision that it shows, so that its parts agree. Others get the latest.
  std::shared_ptr<Evidence> evidence_of(const Query& query) const {
    const std::shared_ptr<OpenRun> run = run_of(query);
    if (!query.has("revision")) run->look_for_changes(OpenRun::asked);
    return run->evidence();
  }

  // The numbers of tracks and events are those of one revision.
  std::shared_ptr<OpenTrace> trace_of(const Query& query) const {
    const std::shared_ptr<OpenRun> run = run_of(query);
    if (query.number("revision", run->trace_revision()) != run->trace_revision()) throw Outdated();
    return run->trace();
  }

  // The recorder is asked first, so that a run which it names is in the list.
  std::string state() {
    Json all = {{"recording", recorder_.json()}};
    all.update({{"runs", workspace_.runs_json()}, {"recent", workspace_.recent_json()}});
    try {
      all["settings"] = read_settings();
    } catch (const Error& error) {
      all["settings_error"] = error.what();
    }
    return dump(all);
  }

  // A page that polls names the runs that it shows in `following`.
  std::string fresh_state(const Query& query) {
    const auto followed = parse_number_set(query.text("following"));
    workspace_.look_for_changes(
        query.has("following") ? OpenRun::polled : OpenRun::asked, [&](int64_t number) {
          return !query.has("following") ||
                 std::ranges::count(followed, std::pair(number, number)) > 0;
        });
    return state();
  }

  void add_files() {
    get("", [](const Query&) { return std::string(page_html()); }, "text/html; charset=utf-8");
    get(
        "style.css", [](const Query&) { return std::string(page_style()); },
        "text/css; charset=utf-8");
    get(
        "app.js", [](const Query&) { return std::string(page_script()); },
        "text/javascript; charset=utf-8");
  }

  void add_pages() {
    for (const PageRoute& route : kPageRoutes) {
      get(route.name,
          [this, &route](const Query& query) { return route.answer(*evidence_of(query), query); });
    }
  }

  void add_timeline() {
    using Route = std::pair<const char*, std::string (*)(OpenTrace&, const Query&)>;
    for (const Route& route : {Route("tracks", tracks),
                               {"slices", slices},
                               {"pick", pick},
                               {"event", event},
                               {"area", area},
                               {"search", search},
                               {"collectives", collectives},
                               {"collective", collective}})
      get(route.first,
          [this, route](const Query& query) { return route.second(*trace_of(query), query); });
    get("summary", [this](const Query& query) { return trace_of(query)->summary(); });
    get("counterpart", [this](const Query& query) {
      return counterpart(*trace_of(query), *workspace_.find(query.number("other"))->trace(), query);
    });
    http_.Get(root_ + "kernels.csv", [this](const Request& request, Response& response) {
      response.set_chunked_content_provider(
          "text/csv; charset=utf-8",
          [this, query = Query{request.params}](size_t, httplib::DataSink& sink) {
            return send_kernels(query, sink);
          });
    });
  }

  bool send_kernels(const Query& query, httplib::DataSink& sink) const try {
    export_kernels(*trace_of(query), query, [&](std::string_view part) {
      if (!part.empty() && !sink.write(part.data(), part.size())) fail("the browser has gone");
    });
    sink.done();
    return true;
  } catch (const std::exception&) {
    return false;
  }

  void add_actions() {
    get("state", [this](const Query& query) { return fresh_state(query); });
    get("settings", [](const Query&) { return settings_or_none(); });
    post("settings", [](const Query& query) { change_settings(query.text("body")); });
    post("snapshot", [this](const Query& query) { take_stacks(*run_of(query)); });
    post("cancel", [this](const Query& query) { run_of(query)->trace()->cancel(); });
    post("load", [this](const Query& query) {
      workspace_.open(run_of(query)->path(), period_of(query), query.number("run"));
    });
    post("part",
         [this](const Query& query) { workspace_.open(run_of(query)->path(), period_of(query)); });
    post("close", [this](const Query& query) { workspace_.close(query.number("run")); });
    post("uncache", [this](const Query& query) { remove_cache(run_of(query)->path()); });
    post("reopen", [this](const Query& query) { workspace_.reopen(query.text("path")); });
    post("forget", [this](const Query& query) { workspace_.forget(query.text("path")); });
    post("record", [this](const Query& query) {
      recorder_.start(query.number("trace") != 0, query.number("profile") != 0);
    });
    post("stop", [this](const Query&) { recorder_.stop(); });
  }

  // With a charset the library does not compress, which on loopback only costs time.
  static constexpr const char* kJson = "application/json; charset=utf-8";
  static constexpr const char* kText = "text/plain; charset=utf-8";

  const ViewOptions& options_;
  std::string token_ = new_token();
  std::string root_ = '/' + token_ + '/';
  Workspace workspace_;
  Recorder recorder_;
  httplib::Server http_;
};

}  // namespace

void announce(int port, std::string_view token, bool opens_browser) {
  const std::string url = fmt::format("http://127.0.0.1:{}/{}/", port, token);
  print_result(url + '\n');
  if (opens_browser) open_browser(url);
}

void serve(const ViewOptions& options) {
  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&endings, signal);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  Server server(options);
  server.run();
  if (options.ends_with_input) {
    std::thread([] {
      for (char ignored = 0; read(STDIN_FILENO, &ignored, 1) > 0;) {
      }
      kill(getpid(), SIGTERM);
    }).detach();
  }
  int signal = 0;
  sigwait(&endings, &signal);
  server.stop();
  // Requests may be under way, and nothing of theirs needs saving.
  _exit(0);
}

}  // namespace sonde::serve
