// Each header ends by including its functions' definitions from impl/, so that a plugin needs
// nothing but the headers. With davit_add_plugin(PRECOMPILE), they are compiled once instead, in
// precompiled.cc, and the plugin's own sources have DAVIT_PRECOMPILED.
#pragma once

#ifndef DAVIT_INLINE
#define DAVIT_INLINE inline
#endif
