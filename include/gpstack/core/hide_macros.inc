// Unless NOMINMAX is defined, <windows.h> makes macros of min and max, which break std::min and std::max. Each entry
// header hides them here, and gives them back to the user's code by restore_macros.inc.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max
