// Small tools for reading text and for showing users' text safely.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/cursor.h"

namespace sonde {

std::string_view trim(std::string_view text);

// Removes and returns the next blank-separated word of `text`.
std::string_view take_word(std::string_view& text);

// Removes `prefix`, in any letter case, from the start of `text`; false if it is not there.
bool take_prefix(std::string_view& text, std::string_view prefix);

// Removes and returns the decimal number at the start of `text`.
std::optional<int64_t> take_integer(std::string_view& text);

std::string lower_case(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);

std::vector<std::string_view> split(std::string_view text, char separator);

// Lines without their LF, CRLF or CR, and without a UTF-8 byte-order mark.
std::vector<std::string_view> split_lines(std::string_view text);

// Text copied from a web page has no-break spaces for blanks.
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
std::string with_plain_blanks(std::string_view text);

// The whole text must be the number. Hex may start with 0x.
std::optional<uint64_t> parse_hex(std::string_view text);
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);  // Never infinite or NaN.

std::string to_hex(Bytes bytes);

// Escapes what a terminal would take for a command: control characters and invalid UTF-8.
std::string printable(std::string_view text);

std::string printable_with_tabs(std::string_view text);

// For the inside of a quoted Graphviz label.
std::string dot_escaped(std::string_view text);

// JSON that cannot end the <script> element that holds it.
std::string script_safe(std::string_view json);

// "1 frame", "2 frames", "2 processes".
std::string counted(uint64_t count, std::string_view noun);

// "812 ns", "1.250 ms".
std::string duration_text(int64_t ns);

// "512 B", "1.50 GiB".
std::string size_text(double bytes);

// At most `size` bytes, and "..." if that is not all.
std::string shortened(std::string_view text, size_t size);

// Lines of at most `width` columns, broken at blanks or beside wide characters. A longer word stays
// whole. The text must be UTF-8.
std::vector<std::string> wrapped(std::string_view text, size_t width);

// Quoted, if a shell would not take it as one word.
std::string shell_word(std::string_view text);

// "0-2,4-511".
std::string number_set(std::vector<int64_t> numbers);

// "rank 3", "ranks 0-2,4".
std::string numbered(std::string_view noun, std::vector<int64_t> numbers);

// The ranges of "0-2,4", each as its first and last; empty if it is none.
std::vector<std::pair<int64_t, int64_t>> parse_number_set(std::string_view text);

// The local time in strftime's `format`, followed by three digits of milliseconds.
std::string timestamp(const char* format);

// The value of an environment variable; empty if it is not set.
std::string environment(const char* name);

}  // namespace sonde
