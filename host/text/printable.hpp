// Users' text where people will see it: on a terminal, a page or a figure.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace latentsweep::host {

// Valid UTF-8 that moves no cursor and that XML allows. Tabs and line feeds stay; other control
// characters are spelled `\u001b`, which JSON reads back, and bytes that are not UTF-8 `\xe9`.
std::string printable(std::string_view text);
std::vector<std::string> printable(std::vector<std::string> texts);

}  // namespace latentsweep::host
