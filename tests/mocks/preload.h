/* preload.h: for the libraries that tests preload into quern. */
#pragma once

#include <dlfcn.h>

/* The function that a preloaded one stands in front of. Its name may be a macro, as GMP's are. */
#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, NAME_OF(function)))
#define NAME_OF(function) #function
