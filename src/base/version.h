#pragma once

#define QN_VERSION "0.1.0"
