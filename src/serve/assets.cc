#include "serve/assets.h"

#include "base/embed.h"

SONDE_EMBED(viewer_page, SONDE_VIEWER_PAGE);
SONDE_EMBED(viewer_style, SONDE_VIEWER_STYLE);
SONDE_EMBED(viewer_script, SONDE_VIEWER_SCRIPT);

namespace sonde::serve {

std::string_view page_html() { return viewer_page(); }
std::string_view page_style() { return viewer_style(); }
std::string_view page_script() { return viewer_script(); }

}  // namespace sonde::serve
