#pragma once

#include "numastream/storage/file_error.hpp"
#include "numastream/storage/lines.hpp"
#include "numastream/storage/stored.hpp"
